// A key in a pasted request goes no further than its field: not to the store, a link or the server.
// The patterns and the method are those of constraints/requests/secrets.py.

function withoutSecrets(text) {
  const has = (name, part) => new RegExp(SECRETS[name], "i").test(part);
  const sub = (name, change, part) => part.replace(new RegExp(SECRETS[name], "g"), change);
  const plain = sub("variable", (found) => " ".repeat(found.length), text);
  const start = plain.includes("{") ? plain.indexOf("{") : text.length;
  const end = Math.max(start, plain.lastIndexOf("}") + 1);
  let outside = [text.slice(0, start), text.slice(end)];
  if (has("command", outside.join(" "))) {
    const blank = (_, kept, secret) => kept + sub("hidden", "*", secret);
    for (const pattern of SECRETS.outside) outside = outside.map((part) => part.replace(new RegExp(pattern, "gi"), blank));
  }
  const opened = [];
  let recent = ["", ""];
  const token = (found) => {
    const key = recent[1] === ":" ? recent[0] : "";
    recent = [recent[1], found];
    if (found === "{") opened.push(key);
    if (found === "}") opened.pop();
    const inHeaders = opened.length === 2 && opened[1].includes("headers") && has("header", key);
    const isSecret = found.length > 1 && (inHeaders || (opened.length === 1 && has("top_key", key)));
    return isSecret ? sub("hidden", "*", found) : found;
  };
  return outside[0] + sub("token", token, text.slice(start, end)) + outside[1];
}
