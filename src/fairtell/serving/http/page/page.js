import { card, prosAndCons } from "./cards.js";
import { suggestNames } from "./combobox.js";
import { counted, make, styled, theirs } from "./elements.js";
import { health, post, search } from "./requests.js";

const find = (id) => document.getElementById(id);
const form = document.querySelector("form");
const NAMES = ["user", "item", "feature"];
const UNKNOWN = {
  user: "What follows is what a newcomer would get; it is not personal.",
  item: "Nothing can be said of it.",
  feature: "",
};
let model, latest = 0;

function fieldsOf(view) {
  const feature = (model.writes || (model.evidence && view === "recommend")) && "feature";
  const fields = {
    recommend: ["user", feature, model.ranker && "long_tail", "attribute"],
    explain: ["user", "item", feature, "attribute"],
    describe: ["item"],
  };
  return fields[view].filter(Boolean);
}

function readForm(view) {
  const values = {
    ...Object.fromEntries(NAMES.map((name) => [name, find(name).value.trim()])),
    long_tail: find("long_tail").valueAsNumber,
    attribute: Object.fromEntries([...form.querySelectorAll("select")].map((one) => [one.dataset.attribute, one.value])),
  };
  return Object.fromEntries(fieldsOf(view).map((name) => [name, values[name]]));
}

function unknownNotice(name, value, nearest) {
  const choices = nearest.map((other) => make("button", {
    type: "button",
    onclick() {
      find(name).value = other;
      find(name).focus();
      form.requestSubmit();
    },
  }, other));
  return styled("div", "notice",
    make("p", {}, make("strong", {}, `This model knows no ${name} “`, theirs(value), "”."), ` ${UNKNOWN[name]}`),
    choices.length > 0 && styled("p", "choices", "Did you mean", choices));
}

// The names that the model does not know, each with the nearest that it does.
async function unknownIn(asked, answers) {
  const unknown = new Map();
  for (const name of NAMES.filter((name) => asked[name])) {
    const flagged = answers.some((answer) => answer.unknown?.includes(name) || answer.reviewers === 0);
    if (answers.length && !flagged) continue;
    const found = model.search && await search(name, asked[name]).catch(() => null);
    if (found ? !found.known : flagged) unknown.set(name, found?.nearest ?? []);
  }
  return unknown;
}

function layOut(view, asked, answers, unknown) {
  if (unknown.has("item")) return {};
  const user = unknown.has("user") ? "a newcomer" : theirs(asked.user);
  if (view === "describe") {
    const heading = [`What ${counted(answers[0].reviewers, "reviewer")} said of `, theirs(asked.item)];
    if (answers[0].since) heading.push(` since its ratings changed, on ${answers[0].since}`);
    return { heading, results: styled("div", "card", prosAndCons(answers[0])) };
  }
  const ranked = view === "recommend";
  const cards = styled("ol", "cards", answers.map((answer, at) => card(answer, model, ranked && at + 1)));
  if (!ranked) return { heading: [theirs(asked.item), " for ", user], results: cards };
  const byFeature = asked.feature && model.evidence;
  const none = byFeature
    ? ["No item that is new to this user is praised for its ", theirs(asked.feature), "."]
    : "This user has reviewed every item.";
  const topic = asked.feature ? [byFeature ? ", by praise for the " : ", with a word on the ", theirs(asked.feature)] : [];
  const order = model.ranker && !byFeature &&
    styled("p", "order", "Ranked by how likely each is to be chosen and then liked, so a lower rating may lead.");
  const results = answers.length ? make("div", {}, order, cards) : styled("p", "silent", none);
  return { heading: ["Recommended for ", user, ...topic], results };
}

function show({ heading = [], results = "", notices = [], error = "", busy = false }) {
  find("heading").replaceChildren(...heading);
  find("results").replaceChildren(results);
  find("notices").replaceChildren(...notices);
  find("error").textContent = error;
  find("results").setAttribute("aria-busy", busy);
}

async function answer(view) {
  const asked = readForm(view);
  const [reply, now] = await Promise.all([post(view, asked), health()]);
  adopt(now);
  const answers = [reply].flat();
  const unknown = await unknownIn(asked, answers);
  const notices = [...unknown].map(([name, nearest]) => unknownNotice(name, asked[name], nearest));
  return { ...layOut(view, asked, answers, unknown), notices };
}

async function submit(event) {
  event.preventDefault();
  const turn = ++latest;
  show({ heading: ["Working…"], results: styled("div", "card pending"), busy: true });
  const outcome = await answer(form.elements.view.value).catch((error) => ({ error: error.message }));
  if (turn === latest) show(outcome);
}

function showFields() {
  const fields = fieldsOf(form.elements.view.value);
  for (const control of find("fields").querySelectorAll("input, select")) {
    control.disabled = control.closest(".field").hidden = !fields.includes(control.name);
  }
}

// The server may swap its model while the page is open.
function adopt(now) {
  const attributesChanged = JSON.stringify(now.attributes) !== JSON.stringify(model?.attributes);
  model = now;
  const sizes = [counted(model.users, "user"), counted(model.items, "item")].join(" and ");
  find("about").textContent = sizes + (model.synthetic ? ", from the synthetic sample." : ".") +
    (model.writes ? "" : " This model rates items, and writes no sentences.");
  find("model").textContent = `Model ${model.model_id}, made on ${model.model_created.slice(0, 10)}. fairtell ${model.version}.`;
  form.querySelector("[value=describe]").parentNode.hidden = !model.evidence;
  if (attributesChanged) {
    form.querySelectorAll("select").forEach((select) => select.parentNode.remove());
    Object.entries(model.attributes).forEach(([name, values], at) => {
      const select = make("select", { id: `attribute-${at}`, name: "attribute" },
        new Option("not given", ""), values.map((value) => new Option(value, value)));
      select.dataset.attribute = name;
      find("fields").append(styled("div", "field", make("label", { htmlFor: select.id }, name), select));
    });
  }
  showFields();
}

async function start() {
  adopt(await health());
  const users = model.search && await search("user", "").catch(() => null);
  find("user").value ||= users?.matches?.[0] ?? "";
  for (const name of NAMES) {
    Object.assign(find(name), { autocomplete: "off", autocapitalize: "none", spellcheck: false });
    find(name).value ||= model.example[name] ?? "";
    if (model.search) suggestNames(find(name));
  }
  form.addEventListener("submit", submit);
  form.addEventListener("change", ({ target }) => {
    if (NAMES.includes(target.name)) return;
    latest++;
    show({});
    showFields();
    form.requestSubmit();
  });
  form.hidden = false;
  form.requestSubmit();
}

start().catch((error) => show({ error: error.message }));
