// Sends the user's photo and questions to the server, and hands the answers to the views.

import { RemotePhoto } from "./api.js";
import { showBoxes } from "./boxes.js";
import { markSelected, showCaptions } from "./captions.js";
import { byId } from "./elements.js";
import { startGestures } from "./gestures.js";
import { showGraph } from "./graph.js";
import { lightFocused } from "./highlight.js";
import { onPhoto } from "./intake.js";
import { showBusy, showError } from "./notices.js";
import { Pointing } from "./pointing.js";
import { download } from "./saving.js";
import { sceneOf } from "./scene.js";
import { settingsQuery, startSettings } from "./settings.js";
import defaults from "./defaults.js";

/** Milliseconds for which a question waits, so that a held arrow key asks only once. */
const SETTLE = 120;

const workspace = byId("workspace");
const pointing = new Pointing(defaults.mostPointed, askAgain);
const onObject = (node) => pointing.toggleObject(node);
/** The answer on the page: its photo, query, targets and scene, and the selected caption. */
let shown;
let running;

function draw() {
  const caption = shown.scene.record.captions[shown.selected];
  markSelected(shown.selected);
  showBoxes(shown.scene, caption);
  showGraph(shown.scene, caption, onObject);
}

function show(photo, query, scene) {
  shown = { photo, query, scene, targets: pointing.targets, selected: 0 };
  showCaptions(scene, (index) => {
    if (index === shown.selected) return;
    shown.selected = index;
    draw();
  });
  draw();
  lightFocused();
}

/** Runs a request in place of any earlier one, whose answer nobody wants any more. */
async function attempt(message, work, { blocking = false } = {}) {
  running?.abort();
  const { signal } = (running = new AbortController());
  const setBusy = (busy) => {
    showBusy(busy ? message : "");
    workspace.setAttribute("aria-busy", busy);
    workspace.inert = byId("welcome").inert = busy && blocking;
  };
  showError("");
  setBusy(true);
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    showError(error.message);
    if (shown) pointing.targets = shown.targets;
  }
  if (!signal.aborted) setBusy(false);
}

function openPhoto(file) {
  async function work(signal) {
    const [photo, query] = [new RemotePhoto(file), settingsQuery()];
    const record = await photo.upload(query, signal).catch((error) => {
      // The server refuses these before it has read the file's name.
      throw [408, 413].includes(error.status) ? new Error(`${file.name}: ${error.message}`) : error;
    });
    const image = Object.assign(new Image(), { id: "photo", alt: file.name, draggable: false });
    image.src = photo.preview;
    await image.decode();
    signal.throwIfAborted();

    byId("photo").replaceWith(image);
    byId("frame").style.setProperty("--ratio", record.width / record.height);
    byId("file-name").textContent = file.name;
    byId("welcome").hidden = true;
    workspace.hidden = false;
    pointing.reset(record);
    show(photo, query, sceneOf(record));
  }
  attempt(`Looking at ${file.name}…`, work, { blocking: true });
}

function askAgain() {
  attempt("Describing…", async (signal) => {
    await new Promise((resolve) => setTimeout(resolve, SETTLE));
    const query = pointing.addTo(settingsQuery());
    const record = await shown.photo.ask(query, signal);
    signal.throwIfAborted();
    show(shown.photo, query, sceneOf(record, shown.scene));
  });
}

byId("save-json").addEventListener("click", () => {
  const text = `${JSON.stringify(shown.scene.record)}\n`;
  download(new Blob([text], { type: "application/json" }), shown.photo.file.name, "json");
});

byId("save-drawing").addEventListener("click", async () => {
  const { photo, query } = shown;
  showBusy("Drawing…");
  try {
    download(await photo.drawing(query), photo.file.name, "png");
  } catch (error) {
    showError(error.message);
  }
  if (workspace.getAttribute("aria-busy") === "false") showBusy("");
});

onPhoto(openPhoto);
startSettings(defaults.caution, askAgain);
startGestures(() => shown.scene, { onObject, onBox: (box) => pointing.addBox(box) });
// Tags and graph nodes are placed in pixels.
const resizing = new ResizeObserver(() => shown && draw());
for (const id of ["frame", "graph"]) resizing.observe(byId(id));
