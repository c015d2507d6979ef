// Reaches Python on the local server. A job runs there only for as long as its request is open.

// Gives the job's last message, which is a {reply} or an {error}.
export async function exchange(name, body, signal, report) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`api/${name}`, { method: "POST", headers, body, signal });
  if (!response.ok) return { error: await response.text() };
  for await (const message of messages(response)) {
    if (!("share" in message)) return message;
    report(message.share);
  }
  throw new Error("The reply was cut off.");
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
