async function ask(address, options) {
  // Unlike the document's base, location holds no password, with which fetch would refuse.
  const reply = await fetch(new URL(address, location.href), options).catch(() => {
    throw new Error("The server cannot be reached. Is fairtell serve still running?");
  });
  const content = await reply.json().catch(() => null);
  if (reply.ok && content) return content;
  if (reply.status !== 500 && content?.detail) throw new Error(`The request was refused: ${content.detail}.`);
  throw new Error(`The server failed with status ${reply.status}. Its log has the cause.`);
}

export const health = () => ask("healthz");
export const search = (kind, q) => ask(`search?${new URLSearchParams({ kind, q })}`);
export const post = (route, body) =>
  ask(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
