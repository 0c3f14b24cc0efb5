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
  #address;

  constructor(file) {
    this.file = file;
  }

  get preview() {
    return `${this.#address}/preview`;
  }

  async upload(query, signal) {
    const body = new FormData();
    body.append("photo", this.file);
    const response = await request(`/v1/photos?${query}`, { method: "POST", body, signal });
    this.#address = response.headers.get("Location");
    return response.json();
  }

  async #get(part, query, signal) {
    const send = () => request(`${this.#address}${part}?${query}`, { signal });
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
