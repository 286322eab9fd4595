// Requests to the server. Each throws an Error whose message is meant for the user.

const page = crypto.randomUUID();
const GRACE_MILLISECONDS = 1500;

async function request(path, method, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) }).catch((error) => {
    throw signal?.aborted ? error : new Error("The workbench does not answer. Is casewright serve still running?");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export const overview = async () => (await request("/api/folder")).json();
export const read = async (name, encoding = "") => (await request(`/api/file?${new URLSearchParams({ name, encoding })}`)).json();
export const save = async (file) => (await request("/api/file", "PUT", file)).json();

addEventListener("pagehide", ({ persisted }) => {
  if (!persisted) fetch("/api/job", { method: "DELETE", body: JSON.stringify({ page }), keepalive: true }).catch(() => {});
});

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const [first, ...later] = chunk.value.split("\n");
    const whole = [rest + first, ...later];
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

/** A worker process on the server. To abort its request is to kill it. */
export class RemoteWorker {
  #name;
  #latest = 0;
  #controller = new AbortController();
  #running = Promise.resolve();

  constructor(name) {
    this.#name = `${page} ${name}`;
  }

  /** The answer; or null if the job was cancelled, or a later one has taken its place. */
  async run(job, onProgress = () => {}) {
    const ticket = ++this.#latest;
    // A new worker is slow to start, so a short job is left to finish.
    const timer = setTimeout((controller) => controller.abort(), GRACE_MILLISECONDS, this.#controller);
    await this.#running;
    clearTimeout(timer);
    if (ticket !== this.#latest) return null;
    this.#controller = new AbortController();
    const answer = this.#ask(job, (progress) => ticket === this.#latest && onProgress(...progress));
    this.#running = answer.catch(() => {});
    await this.#running;
    return ticket === this.#latest ? answer : null;
  }

  cancel() {
    this.#latest++;
    this.#controller.abort();
  }

  async #ask(job, onProgress) {
    const response = await request("/api/job", "POST", { ...job, worker: this.#name }, this.#controller.signal);
    for await (const { progress, error, answer } of lines(response)) {
      if (error) throw new Error(error);
      if (!progress) return answer;
      onProgress(progress);
    }
    throw new Error("The workbench stopped before it had an answer.");
  }
}
