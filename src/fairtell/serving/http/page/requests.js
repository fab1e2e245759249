const PATIENCE_SECONDS = 15;

async function ask(address, options) {
  const signal = AbortSignal.timeout(1000 * PATIENCE_SECONDS);
  // Unlike the document's base, location holds no password, with which fetch would refuse.
  const reply = await fetch(new URL(address, location.href), { ...options, signal }).catch(() => null);
  const content = await reply?.json().catch(() => null);
  if (reply?.ok && content) {
    if (Array.isArray(content)) content.reason = decodeURIComponent(reply.headers.get("fairtell-reason") ?? "");
    return content;
  }
  if (signal.aborted) throw new Error(`The server gave no answer in ${PATIENCE_SECONDS} seconds. Try again.`);
  if (!reply) throw new Error("The server cannot be reached. Is fairtell serve still running?");
  if (reply.status !== 500 && content?.detail) throw new Error(`The request was refused: ${content.detail}.`);
  throw new Error(`The server failed with status ${reply.status}. Its log has the cause.`);
}

export const health = () => ask("healthz");
export const search = (kind, q) => ask(`search?${new URLSearchParams({ kind, q })}`);
export const post = (route, body) =>
  ask(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
