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
import { SAME_BOX, sceneOf, thingFinder } from "./scene.js";
import { currentSettings, restoreSettings, startSettings } from "./settings.js";
import { giveBackNoun, startTyping } from "./typing.js";
import { recall, remember } from "./visits.js";

/** Milliseconds for which a question waits, so that a held arrow key asks only once. */
const SETTLE = 120;

const workspace = byId("workspace");
const pointing = new Pointing(defaults.mostPointed, askAgain);
/**
 * The last answer: its photo, query, targets, settings, record and scene, and the selected caption.
 * `overview` is the last record of the whole photo. It is `unfinished` while captions are to come.
 */
let shown;
/** The latest attempt's controller, and a promise of its end. */
let running, ended;

function onObject(node) {
  const { record, nodes, things } = shown.scene;
  const nearest = (box) => cheapest([...record.graph.nodes, ...nodes], (other) => -iou(box, other.box));
  const isOf = (box) => iou(box, node.box) >= SAME_BOX && String(nearest(box).box) === String(node.box);
  // By name, the captions call it what its tag does. But a name cannot pick one of several.
  const byName = nodes.every((other) => other === node || other.label !== node.label);
  pointing.toggleObject({ name: things.get(String(node.id)).word.toLowerCase(), box: node.box, byName }, isOf);
}

function draw() {
  const [caption, lit] = [shown.record.captions[shown.selected], litKey()];
  markSelected(shown.selected);
  showBoxes(shown.scene, caption);
  showGraph(shown.scene, caption, onObject);
  light(lit);
}

function show(answer) {
  const [scene, lit] = [sceneOf(answer.record, answer.overview), shown?.unfinished && litKey()];
  shown = { selected: 0, ...answer, scene, thingAt: thingFinder(scene, answer.photo.image) };
  workspace.inert = false;
  workspace.classList.remove("stale");
  showCaptions(shown, (index) => {
    if (index === shown.selected) return;
    shown.selected = index;
    draw();
  });
  draw();
  if (lit && scene.things.has(lit)) light(lit);
  else lightFocused();
}

/** Puts everything back as it was for an earlier answer. */
function restore(answer) {
  if (!answer) return showWelcome(true);
  showPhoto(answer.photo, answer.record);
  pointing.restore(answer.record, answer.targets);
  restoreSettings(answer.settings);
  show(answer);
}

/** Runs a request in place of any earlier one. `failure` is an earlier one's, which stays in view. */
function attempt(message, work, failure = "") {
  running?.abort();
  const [{ signal }, before] = [(running = new AbortController()), shown];
  showError(failure);
  showBusy(message);
  workspace.ariaBusy = true;
  ended = (async () => {
    try {
      await work(signal);
    } catch (error) {
      if (signal.aborted) return;
      running.abort(); // Or a large file's own picture could still arrive, after its refusal.
      const interrupted = !failure && shown?.unfinished && shown.record === before?.record;
      if (shown) giveBackNoun(pointing.targets, shown.targets);
      restore(shown && { ...shown, cutShort: shown.unfinished && !interrupted });
      if (interrupted) return attempt("", askAboutShown, error.message);
      showError(error.message);
    }
    showBusy("");
    showPending(0);
    workspace.ariaBusy = false;
  })();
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
  const onlyCountChanged = shown?.photo === photo && String(withCount(shown.query, 1)) === String(first);

  for (const query of onlyCountChanged && !workspace.inert ? [whole] : [first, whole]) {
    if (query === whole && shown.unfinished) {
      showBusy("Writing more captions…");
      showPending(more);
    }
    const record = await (query === first ? askFirst(first) : photo.ask(whole, signal));
    signal.throwIfAborted();
    if (pointing.fallBackOnBoxes(record)) return answer(photo, askFirst, signal);
    // One caption may be tried for only one of several targets.
    const unfinished = query === first && more > 0 && (record.captions.length > 0 || targets.length > 1);
    const [overview, isNew] = [targets.length ? shown.overview : record, shown?.photo !== photo];
    show({ photo, query, targets, settings, record, overview, unfinished });
    remember(shown, isNew);
    if (!unfinished) return;
  }
}

const askAboutShown = (signal) => answer(shown.photo, (query) => shown.photo.ask(query, signal), signal);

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
    await askAboutShown(signal);
  });
}

/** After Back, Forward or a reload. */
function revisit() {
  shown = undefined;
  attempt("", async (signal) => {
    workspace.inert = true;
    const earlier = history.state && (await recall(history.state));
    signal.throwIfAborted();
    restore(earlier);
    if (earlier?.unfinished) await askAboutShown(signal);
  });
}

/** Saves the file that `make` makes of the answer, once all of that has come. */
async function save(extension, make) {
  const { photo } = shown;
  showBusy(workspace.ariaBusy === "true" ? "Saving when all captions have come…" : "Saving…");
  for (let awaited; awaited !== ended; ) await (awaited = ended);
  if (shown?.photo !== photo) return;
  try {
    download(await make(shown), photo.name, extension);
  } catch (error) {
    showError(error.message);
  }
  if (workspace.ariaBusy === "false") showBusy("");
}

byId("save-json").addEventListener("click", () =>
  save("json", ({ record }) => new Blob([`${JSON.stringify(record)}\n`], { type: "application/json" })),
);
byId("save-drawing").addEventListener("click", () => save("png", ({ photo, query }) => photo.drawing(query)));

addEventListener("popstate", revisit);
if (history.state) revisit();
onPhoto(openPhoto);
startSettings(askAgain);
startTyping(pointing);
startGestures(() => shown, { onObject, onBox: (box) => pointing.addBox(box) });
// Tags and graph nodes are placed in pixels.
const resizing = new ResizeObserver(() => shown && !workspace.inert && draw());
for (const id of ["frame", "graph"]) resizing.observe(byId(id));
