// A photo on the server.

async function request(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Is scenecap serve still running?");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The server failed with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export class RemotePhoto {
  address;
  #file;
  #ownNotices;

  /** `notices` are the page's own about this photo. The server's join them. After a reload, `file` is only a name. */
  constructor(file, notices = []) {
    this.#file = file;
    this.name = file.name;
    this.notices = this.#ownNotices = notices;
  }

  get preview() {
    return `${this.address}/preview`;
  }

  async upload(query, signal) {
    if (!(this.#file instanceof Blob)) throw new Error(`The server no longer has ${this.name}. Open it again.`);
    // Or a file that has gone would fail just as a server that has.
    await this.#file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${this.name} cannot be read. If it has been moved or changed, open it again.`);
    });
    const body = new FormData();
    body.append("photo", this.#file);
    const response = await request(`/v1/photos?${query}`, { method: "POST", body, signal }).catch((error) => {
      // The server refuses these before it has read the file's name.
      throw [408, 413].includes(error.status) ? new Error(`${this.name}: ${error.message}`) : error;
    });
    this.address = response.headers.get("Location");
    this.notices = [...this.#ownNotices, ...JSON.parse(response.headers.get("Scenecap-Notices") ?? "[]")];
    return response.json();
  }

  async #get(part, query, signal) {
    const send = () => request(`${this.address}${part}?${query}`, { signal });
    try {
      return await send();
    } catch (error) {
      if (error.status !== 404) throw error;
      await this.upload("n=1", signal); // The server has restarted, or has seen many photos since.
      return send();
    }
  }

  async ask(query, signal) {
    return (await this.#get("", query, signal)).json();
  }

  async drawing(query) {
    return (await this.#get("/drawing", query)).blob();
  }
}
