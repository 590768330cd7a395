# Homeroom's config. All of it is optional: take the "# " off the lines that you want.
# Keys and tokens belong in .env, never here. `homeroom doctor` checks this file.

## The classroom of a channel that has not picked one. Built in: decision, architecture, premortem.
# default_classroom: decision

# models:
#   default:                  # tunes the model that .env names
#     timeout: 120
#   cheap:
#     model: qwen-plus
#     base_url: https://llm.example.com/v1
#     api_key_env: CHEAP_KEY  # the variable that holds the key
#     max_tokens: 2000
#     fallback: default       # tried when this one fails

# classrooms:
#   hiring:
#     description: Weighs a hiring decision.
#     max_rounds: 4
#     summarize_every: 2      # 0: no summaries
#     approval: final         # never | final | every_round
#     approvers: []           # Slack member IDs; empty: any member decides
#     agents:
#       - name: Advocate
#         role: Makes the best case for hiring now.
#         avatar: ":mega:"
#       - name: Treasurer
#         role: Argues from the cost over three years.
#         model: cheap

# slack:
#   allow_guests: false
#   allow_external: false     # people from other organisations, in shared channels
#   max_sessions: 20          # running at once
