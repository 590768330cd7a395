# Homeroom's config. All of it is optional: take the "# " off the lines that you want.
# Keys and tokens belong in .env, never here. `homeroom doctor` checks this file.

## The classroom of a channel that has not picked one. `/homeroom list` shows the built-in ones.
# default_classroom: decision

# models:
#   default:                  # tunes the model that .env names
#     timeout: 120
#   cheap:
#     model: qwen-plus
#     base_url: https://llm.example.com/v1
#     api_key_env: CHEAP_KEY  # the variable that holds the key
#     max_tokens: 2000
#     context_window: 32000
#     price: {input: 0.40, output: 1.20}  # US dollars per million tokens
#     fallback: default       # tried when this one fails

# tools:                      # an agent gets one only through its own `tools`, as in [git.git_log]
#   git: {command: [uvx, mcp-server-git], safe: [git_log]}

# classrooms:
#   hiring:
#     description: Weighs a hiring decision.
#     models: [default, cheap]  # agents and ballots take these in turn; different models catch each other's slips
#     max_rounds: 4
#     summarize_every: 2      # 0: no summaries
#     approval: final         # never | final | every_round
#     approvers: []           # Slack member IDs; empty: any member decides
#     budget: {usd: 1.00, tokens: 200000}
#     agents:
#       - name: Advocate
#         role: Makes the best case for hiring now.
#         avatar: ":mega:"
#       - name: Treasurer
#         role: Argues from the cost over three years.
#         model: cheap

# admins: []                  # Slack member IDs, beside the workspace's admins and owners

# budgets:
#   channel_day: {usd: 20}
#   month: {usd: 100}

# memory:
#   recall: 3                 # memories given to a new session
#   retention_days: 365       # without this, nothing is deleted

# slack:
#   allow_guests: false
#   allow_external: false     # people from other organisations, in shared channels
#   max_sessions: 20          # running at once
