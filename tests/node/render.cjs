// Turns columns of Slack messages, as JSON on stdin, into an HTML page on stdout.
const fs = require("node:fs");
const { createElement } = require("react");
const { renderToStaticMarkup } = require("react-dom/server");
const { Message } = require("slack-blocks-to-jsx");

const avatar = (glyph) =>
  "data:image/svg+xml," +
  encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36"><rect width="36" height="36" fill="#f1f0f3"/>` +
      `<text x="18" y="26" font-size="22" text-anchor="middle">${glyph}</text></svg>`,
  );

const { columns, users } = JSON.parse(fs.readFileSync(0, "utf8"));
const message = ({ name, glyph, blocks, person }) =>
  `<div class="${person ? "person" : ""}">` +
  renderToStaticMarkup(
    createElement(Message, { name, blocks, logo: avatar(glyph), time: new Date(2026, 0, 5, 10, 24), theme: "light", data: { users } }),
  ) +
  "</div>";
const column = (parts) =>
  `<main>${parts.map(({ title, messages }) => `<h4>${title}</h4>${messages.map(message).join("")}`).join("")}</main>`;

process.stdout.write(`<!doctype html><meta charset="utf-8"><style>
${fs.readFileSync(require.resolve("slack-blocks-to-jsx/dist/style.css"), "utf8")}
body { display: flex; gap: 20px; margin: 16px; background: white; }
body, body * { font-family: Lato, "Noto Sans CJK SC", sans-serif !important; }
main { flex: 1; min-width: 0; }
main > div { margin: 10px 0; }
main > h4 { margin: 10px 0; padding-bottom: 6px; color: #616061; border-bottom: 1px solid #ddd; }
.person [class*="uppercase"] { display: none; }
</style>${columns.map(column).join("")}`);
