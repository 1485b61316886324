// The Measure panel: the values, the vessels that make the calibres, and the vessel that is picked.

import { send } from "../api.js";
import { $, all, capitalised, element, fillList, fillSelect, press, sentence, shown } from "../dom.js";
import { distanceToLine, fromLibrary, middleOf, segmentAt, toLibrary } from "../geometry.js";
import { notify } from "../messages.js";
import { pick, pickNeighbour, pickedSegment, vesselOf } from "../picking.js";
import { addStep, changeBy, forget, stepsOf } from "../session.js";
import { state, update, watch } from "../store.js";

const CALIBRES = {
  crae_px: "Artery calibre, CRAE",
  crve_px: "Vein calibre, CRVE",
  avr: "Artery to vein ratio",
  type_confidence: "Confidence in their types",
};
/** Shown when the whole circle cannot be measured. */
const TEMPORAL = {
  crae_temporal_px: "Temporal CRAE",
  crve_temporal_px: "Temporal CRVE",
  avr_temporal: "Temporal ratio",
};
const SUMMARY = {
  density: "Density",
  width_px: "Mean width",
  arc_chord: "Arc over chord",
  fractal_dimension: "Fractal dimension",
  branchings: "Branchings",
};
const PICKED = {
  width_px: "Mean width",
  length_px: "Length",
  arc_chord: "Arc over chord",
};
const typeButtons = all("#segment-type [value]");

/** Sizes are given in microns where those are known. */
function rows(labels, values = {}, meanings = {}, reasons = {}) {
  return Object.entries(labels).map(([column, label]) => {
    const isSize = column.endsWith("_px");
    const microns = isSize ? values[column.replace(/px$/, "um")] : null;
    const value = microns ?? values[column] ?? null;
    const unit = !isSize || value === null ? "" : microns ? " µm" : " px";
    return [label, shown(value) + unit, reasons[column] ?? meanings[column]];
  });
}

function trunkButtons({ trunks, summary }, kind) {
  const button = ({ label, width_px, counts_fully, segments, vessel, note }) => {
    const width = summary.pixel_size_um ? (width_px * summary.pixel_size_um).toFixed(0) : width_px.toFixed(1);
    const properties = { value: vessel, title: note, className: counts_fully ? "" : "partial" };
    const onclick = () => pick(segments[0]);
    return element("button", { ...properties, onclick }, element("b", {}, label), width);
  };
  return element("div", { className: kind }, ...trunks.filter((trunk) => trunk.kind === kind).map(button));
}

function retype(kind) {
  const { current: id, picked } = state;
  const body = { kind, point: toLibrary(picked), whole: state.scope === "vessel" };
  changeBy(async () => {
    const { image, note, line } = await send("POST", `images/${id}/retype`, { body });
    if (note) notify(note);
    // Traced again, a short piece may lie beside the point that picked it.
    if (line && state.picked === picked && distanceToLine(picked, line) > 1) update({ picked: middleOf(line) });
    return image;
  });
}

/** The steps that leave the picked vessel out. */
function leavingOut() {
  const { measures } = state.loaded;
  const segments = pickedSegment() < 0 ? [] : vesselOf(pickedSegment());
  return stepsOf("leave_out").filter(([, { point }]) => segments.includes(segmentAt(measures, fromLibrary(point), 2)));
}

$("#previous-vessel").onclick = () => pickNeighbour(-1);
$("#next-vessel").onclick = () => pickNeighbour(1);
$("#leave-out").onclick = () =>
  leavingOut().length ? forget(leavingOut()) : addStep({ action: "leave_out", point: toLibrary(state.picked) });
$("#regions").onchange = ({ target }) => update({ regions: target.value });
$("#show-calibres").onchange = ({ target }) => update({ showCalibres: target.checked });
for (const button of typeButtons) button.onclick = () => retype(button.value);
for (const button of all("#scope button")) button.onclick = () => update({ scope: button.value });

watch(
  (s) => [s.loaded.measures, s.loaded.errors.measures],
  ({ loaded: { measures, errors } }) => {
    const { summary, reasons, meanings } = measures ?? {};
    const everything = Object.entries(summary ?? {}).map(([column, value]) => {
      return [column, shown(value), reasons[column] ?? meanings.summary[column]];
    });
    const why = new Set(["crae_px", "crve_px", "avr", ...Object.keys(SUMMARY)].map((column) => reasons?.[column]).filter(Boolean));
    $("#measure-note").textContent = errors.measures ?? sentence([...why].join("; "));
    const isTemporal = summary?.avr === null && summary.avr_temporal !== null;
    const calibres = isTemporal ? { ...CALIBRES, ...TEMPORAL } : CALIBRES;
    fillList($("#calibre-values"), rows(calibres, summary, meanings?.summary, reasons));
    fillList($("#summary-values"), rows(SUMMARY, summary, meanings?.summary, reasons));
    fillList($("#all-values"), everything);
    $("#trunks").replaceChildren(...(measures ? ["artery", "vein"].map((kind) => trunkButtons(measures, kind)) : []));
    $("#previous-vessel").disabled = $("#next-vessel").disabled = !measures?.segments.length;
  },
);

watch(
  (s) => [s.loaded.measures, s.picked, s.scope, s.image],
  ({ loaded: { measures }, scope }) => {
    const segment = measures?.segments[pickedSegment()];
    const values = scope === "vessel" ? measures?.vessels[segment?.vessel] : segment;
    $("#segment-title").textContent = values ? `${capitalised(scope)} ${values[scope]}` : "Vessel";
    $("#segment-hint").hidden = Boolean(segment);
    $("#picked").hidden = !segment;
    $("#leave-out").ariaPressed = Boolean(segment) && leavingOut().length > 0;
    press(typeButtons, segment?.type);
    press(all("#scope button"), scope);
    press(all("#trunks button"), String(segment?.vessel));
    fillList($("#segment-values"), values ? rows(PICKED, values, measures.meanings[scope]) : []);
  },
);

watch(
  (s) => [s.study, s.regions, s.showCalibres, s.loading],
  ({ study, regions, showCalibres, loading }) => {
    fillSelect($("#regions"), [["", "None"], ...Object.entries(study?.regions ?? {})], regions);
    $("#show-calibres").checked = showCalibres;
    $("#measure-panel").classList.toggle("stale", loading !== "");
  },
);
