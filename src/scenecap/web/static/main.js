// Sends the user's photo and questions to the server, and hands the answers to the views.

import { RemotePhoto } from "./api.js";
import { showBoxes } from "./boxes.js";
import { clearCaptions, markSelected, showCaptions, showPending } from "./captions.js";
import defaults from "./defaults.js";
import { byId } from "./elements.js";
import { cheapest, iou } from "./geometry.js";
import { letFingerDraw, startGestures } from "./gestures.js";
import { clearGraph, showGraph } from "./graph.js";
import { light, lightFocused, litKey } from "./highlight.js";
import { onPhoto } from "./intake.js";
import { showBusy, showError } from "./notices.js";
import { loadImage, loadLocally, showPhoto, showWelcome } from "./photo.js";
import { Pointing } from "./pointing.js";
import { download } from "./saving.js";
import { sceneOf } from "./scene.js";
import { currentSettings, restoreSettings, startSettings } from "./settings.js";
import { giveBackNoun, startTyping } from "./typing.js";

/** Milliseconds for which a question waits, so that a held arrow key asks only once. */
const SETTLE = 120;
/** The overlap at which the server takes a region to mean a node. */
const SAME_BOX = 0.5;

const workspace = byId("workspace");
const pointing = new Pointing(defaults.mostPointed, askAgain);
/** The last answer: its photo, query, targets, settings and scene, and the selected caption. */
let shown;
let running;

function onObject(node) {
  const { record, things } = shown.scene;
  const nearest = (box) => cheapest(record.graph.nodes, (other) => -iou(box, other.box));
  const isOf = (box) => iou(box, node.box) >= SAME_BOX && String(nearest(box).box) === String(node.box);
  pointing.toggleObject(things.get(String(node.id)).word.toLowerCase(), node.box, isOf);
}

function draw() {
  const [caption, lit] = [shown.scene.record.captions[shown.selected], litKey()];
  markSelected(shown.selected);
  showBoxes(shown.scene, caption);
  showGraph(shown.scene, caption, onObject);
  light(lit);
}

function show(answer) {
  shown = { selected: 0, ...answer };
  workspace.inert = false;
  workspace.classList.remove("stale");
  showCaptions(shown.scene, shown.query, (index) => {
    if (index === shown.selected) return;
    shown.selected = index;
    draw();
  });
  draw();
  lightFocused();
}

/** After a failure, everything goes back to what the last answer was for. */
function goBack() {
  if (!shown) return showWelcome(true);
  giveBackNoun(pointing.targets, shown.targets);
  showPhoto(shown.photo, shown.scene.record);
  pointing.restore(shown.scene.record, shown.targets);
  restoreSettings(shown.settings);
  show(shown);
}

/** Runs a request in place of any earlier one, whose answer nobody wants any more. */
async function attempt(message, work) {
  running?.abort();
  const { signal } = (running = new AbortController());
  showError("");
  showBusy(message);
  workspace.ariaBusy = true;
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    showError(error.message);
    goBack();
  }
  showBusy("");
  showPending(0);
  workspace.ariaBusy = false;
}

function withCount(query, n) {
  const changed = new URLSearchParams(query);
  if (changed.has("n")) changed.set("n", n);
  return changed;
}

/** Shows the first caption, which `askFirst` gets, while the model writes the others. */
async function answer(photo, askFirst, signal) {
  const [settings, targets] = [currentSettings(), pointing.targets];
  const whole = pointing.query(settings.parameters);
  const [first, more] = [withCount(whole, 1), whole.get("n") - 1];
  function showRecord(query, record) {
    signal.throwIfAborted();
    show({ photo, query, targets, settings, scene: sceneOf(record) });
  }

  const onlyCountChanged = shown?.photo === photo && String(withCount(shown.query, 1)) === String(first);
  if (workspace.inert || !onlyCountChanged) {
    showRecord(first, await askFirst(first));
    if (more < 1 || !shown.scene.record.captions.length) return;
    showBusy("Writing more captions…");
    showPending(more);
  }
  showRecord(whole, await photo.ask(whole, signal));
}

function openPhoto(file, notices) {
  const photo = new RemotePhoto(file, notices);
  attempt(`Looking at ${file.name}…`, async (signal) => {
    workspace.inert = true;
    letFingerDraw(false);
    pointing.restore();
    byId("boxes").replaceChildren();
    clearCaptions();
    clearGraph();
    light();
    showPending(currentSettings().parameters.n);
    showPhoto(photo);
    loadLocally(file).then((image) => {
      if (image && workspace.inert && !signal.aborted) showPhoto({ ...photo, image });
    });

    async function upload(query) {
      const record = await photo.upload(query, signal);
      photo.image = await loadImage(photo.preview);
      signal.throwIfAborted();
      showPhoto(photo, record);
      pointing.restore(record);
      return record;
    }
    await answer(photo, upload, signal);
  });
}

function askAgain() {
  attempt(pointing.targets[0]?.text ? "Checking…" : "Describing…", async (signal) => {
    workspace.classList.add("stale");
    await new Promise((resolve) => setTimeout(resolve, SETTLE));
    signal.throwIfAborted();
    await answer(shown.photo, (query) => shown.photo.ask(query, signal), signal);
  });
}

byId("save-json").addEventListener("click", () => {
  const text = `${JSON.stringify(shown.scene.record)}\n`;
  download(new Blob([text], { type: "application/json" }), shown.photo.name, "json");
});

byId("save-drawing").addEventListener("click", async () => {
  const { photo, query } = shown;
  showBusy("Drawing…");
  try {
    download(await photo.drawing(query), photo.name, "png");
  } catch (error) {
    showError(error.message);
  }
  if (workspace.ariaBusy === "false") showBusy("");
});

onPhoto(openPhoto);
startSettings(askAgain);
startTyping(pointing);
startGestures(() => shown.scene, { onObject, onBox: (box) => pointing.addBox(box) });
// Tags and graph nodes are placed in pixels.
const resizing = new ResizeObserver(() => shown && !workspace.inert && draw());
for (const id of ["frame", "graph"]) resizing.observe(byId(id));
