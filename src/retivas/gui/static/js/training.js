// Creating a classifier: the form, and following the training, which outlives a reload.

import { get, send } from "./api.js";
import { inDialog, showPage } from "./classifiers.js";
import { $, element, fillSelect, notify } from "./dom.js";
import { fillForm, followDefaults, readForm } from "./form.js";
import { loadModels } from "./session.js";
import { state, watch } from "./store.js";

const POLL_MILLISECONDS = 300;
const sources = new Map(); // The user's own choices of labels, by image.

function showMethod() {
  const method = state.methods.find(({ name }) => name === $("#training-method").value);
  $("#method-summary").textContent = method.summary;
  fillForm($("#training-options"), method.schema, method.settings);
}

function sourceOf(image) {
  return sources.get(image.id) ?? (image.has_labels ? "file" : image.is_corrected ? "mask" : "");
}

function exampleRow(image) {
  const select = element("select", { onchange: () => sources.set(image.id, select.value) });
  const options = [["", "Not used"], ["mask", image.is_corrected ? "Corrected mask" : "Its mask"]];
  fillSelect(select, image.has_labels ? [...options, ["file", "Label file"]] : options, sourceOf(image));
  return element("label", { className: "field" }, element("bdi", {}, image.name), select);
}

const isActive = ({ state }) => state === "running" || state === "cancelling";

function showStatus(status) {
  const { stage, done, total } = status;
  const running = total ? `${stage}: ${done} of ${total}` : stage;
  const texts = { running, cancelling: "Cancelling…", cancelled: "Cancelled." };
  $("#training-status").textContent = texts[status.state] ?? "";
  $("#training-note").textContent = isActive(status) ? "Training…" : "";
  $("#training-choices").disabled = $("#train").disabled = isActive(status);
  $("#cancel-training").hidden = $("#training-progress").hidden = !isActive(status);
  $("#training-progress").value = total ? done / total : 0;
}

async function follow(status) {
  try {
    for (showStatus(status); isActive(status); showStatus(status)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      status = await get("training");
    }
    if (status.state === "failed") throw new Error(status.message);
    if (status.state !== "finished") return;
    await loadModels();
    await showPage(status.model);
    if (!$("#classifiers").open) notify("Your classifier is ready, and is in the list of models.");
  } catch (error) {
    showStatus({ state: "failed" });
    if ($("#classifiers").open) $("#dialog-note").textContent = error.message;
    else notify(`Training stopped: ${error.message}`);
  }
}

export async function resumeTraining() {
  const status = await get("training");
  follow(isActive(status) ? status : { state: "idle" });
}

function order() {
  const examples = state.images.map((image) => [image.id, sourceOf(image)]);
  return {
    name: $("#training-name").value,
    method: $("#training-method").value,
    options: readForm($("#training-options")),
    examples: Object.fromEntries(examples.filter(([, source]) => source)),
  };
}

$("#training-page").onsubmit = (event) => {
  event.preventDefault();
  inDialog(async () => {
    await followDefaults($("#training-options"), $("#training-method").value);
    follow(await send("POST", "training", { body: order() }));
  });
};
$("#cancel-training").onclick = () => inDialog(() => send("DELETE", "training"));
$("#training-method").onchange = showMethod;
$("#training-options").onchange = () =>
  inDialog(() => followDefaults($("#training-options"), $("#training-method").value));

watch(
  (s) => [s.methods],
  ({ methods }) => {
    if (!methods.length) return;
    const chosen = methods.find(({ is_default }) => is_default).name;
    fillSelect($("#training-method"), methods.map(({ name }) => [name, name]), chosen);
    showMethod();
  },
);

function showExamples() {
  if (!$("#classifiers").open) return;
  $("#examples").replaceChildren(...state.images.filter(({ damage }) => !damage).map(exampleRow));
}
watch((s) => [s.images], showExamples);
$("#open-classifiers").addEventListener("click", showExamples);
