// The server, which knows the rules. The page only draws what it is told.

class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** GET, or with a body POST. */
export async function call(path, body) {
  const headers = { "content-type": "application/json" };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Refused("The server does not answer. Start `knucklebones serve` again.", 0);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const fallback = `The server failed (${response.status}). Its terminal has the cause.`;
  throw new Refused(answer?.error ?? fallback, response.status);
}

/** Calls one of a game's routes, and reopens the game first if the server has forgotten it. */
export async function callGame(game, route, body) {
  try {
    return await call(`games/${game.id}/${route}`, body);
  } catch (error) {
    // 409: the server made a move whose answer never arrived, so it is ahead of the page.
    if (![404, 409].includes(error.status)) throw error;
    game.id = (await call("records", { record: game.record, agents: game.agents })).id;
    return call(`games/${game.id}/${route}`, body);
  }
}
