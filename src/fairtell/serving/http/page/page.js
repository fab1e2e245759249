import { bodyOf, changed, current } from "./address.js";
import { facets } from "./cards.js";
import { suggestNames } from "./combobox.js";
import { counted, make, styled, theirs } from "./elements.js";
import { health, post } from "./requests.js";
import { itemView, listView, lookUp } from "./views.js";

const find = (id) => document.getElementById(id);
const form = document.querySelector("form");
const controls = () => [...form.elements].filter((control) => control.name);
let model, latest = 0;

function show({ heading = [], results = [], notices = [], error = "", busy = false }) {
  find("heading").replaceChildren(...heading);
  find("results").replaceChildren(...results.filter(Boolean));
  find("notices").replaceChildren(...notices.filter(Boolean));
  find("error").textContent = error;
  find("results").setAttribute("aria-busy", busy);
  document.title = [!busy && find("heading").textContent, "fairtell"].filter(Boolean).join(" – ");
}

// The items that the visitor likes, each with a link that takes it away.
async function chips(history) {
  const named = history.length ? await post("explain", history.map((item) => ({ user: model.example.user, item }))) : [];
  return named.map(({ item, name }, at) => {
    const remove = make("a", { className: "within", href: changed({ history: history.filter((other) => other !== history[at]) }) }, "×");
    remove.setAttribute("aria-label", `Remove ${name ?? item}`);
    return make("li", {}, theirs(name ?? item), remove);
  });
}

async function render() {
  const turn = ++latest, params = current(), asked = bodyOf(params);
  show({ heading: ["Working…"], results: [styled("div", "card pending")], busy: true });
  try {
    adopt(await health());
    if (turn !== latest) return;
    for (const control of controls()) {
      const value = params.get(control.name) ?? control.defaultValue ?? "";
      if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
      control.value = value;
    }
    find("more").open ||= [...find("options").querySelectorAll("[name]")].some(({ name }) => params.has(name));
    const view = params.get("item") ? itemView(params.get("item"), asked, model) : listView(asked, model);
    const [outcome, liked] = await Promise.all([view.catch((error) => ({ error: error.message })), chips(asked.history)]);
    if (turn !== latest) return;
    find("history").replaceChildren(...liked);
    show(outcome);
  } catch (error) {
    if (turn === latest) show({ error: error.message });
  }
}

function go(address) {
  if (address !== (location.search || "?")) history.pushState(null, "", new URL(address, location.href));
  render();
}

// `stay` keeps the item that is on show.
async function submit(stay, liked) {
  const typed = find("liked").value.trim(), entries = { item: stay ? current().get("item") : null };
  for (const name of current().keys()) if (name.includes(".")) entries[name] = null; // a filter that the form lacks
  for (const { name, value, defaultValue, disabled } of controls()) {
    entries[name] = disabled || value === defaultValue ? null : value.trim() || null;
  }
  find("liked").value = "";
  if (typed && !liked) {
    const found = await lookUp("item", typed, model);
    liked = found && !found.known ? found.matches[0] ?? found.nearest[0] ?? typed : typed;
  }
  go(changed({ ...entries, history: [...new Set([...current().getAll("history"), ...(liked ? [liked] : [])])] }));
}

function selects(parent, group, values, blank) {
  parent.querySelectorAll("select").forEach((select) => select.parentNode.remove());
  Object.entries(values).forEach(([title, options], at) => {
    const select = make("select", { id: `${group}-${at}`, name: `${group}.${title}`, onchange: () => submit(true) },
      new Option(blank, ""), options.map((value) => new Option(value, value)));
    parent.append(styled("div", "field", make("label", { htmlFor: select.id }, title), select));
  });
}

// The server may swap its model while the page is open.
function adopt(now) {
  const before = model;
  model = now;
  if (before?.model_id === model.model_id) return;
  const sizes = [counted(model.items, "item"), counted(model.users, "reviewer")].join(" and ");
  find("about").textContent = sizes + (model.synthetic ? ", from the synthetic sample." : ".") +
    (model.writes ? "" : " This model ranks items, and writes no sentences.");
  find("model").textContent = `Model ${model.model_id}, made on ${model.model_created.slice(0, 10)}. fairtell ${model.version}.`;
  selects(find("fields"), "where", model.filters, "any");
  selects(find("options"), "attribute", model.attributes, "not given");
  const offered = { query: model.wishes || model.search, liked: model.ranker, long_tail: model.ranker, feature: model.writes || model.evidence };
  for (const [id, has] of Object.entries(offered)) find(id).disabled = find(id).closest(".field").hidden = !has;
  find("query").placeholder = model.wishes ? "Say it in your own words" : "An item's name";
  if (!before && model.search) {
    const label = (name, found) => [theirs(found.names[name] ?? name), " ", make("small", {}, facets(found.details[name], model))];
    suggestNames(find("liked"), "item", label, (item) => submit(false, item));
    for (const kind of ["user", "feature"]) suggestNames(find(kind), kind, label, () => submit(true));
  }
  form.hidden = false;
}

for (const input of form.querySelectorAll("input")) Object.assign(input, { autocomplete: "off", autocapitalize: "none" });
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(find("options").contains(document.activeElement));
});
find("long_tail").addEventListener("change", () => submit(false));
addEventListener("popstate", render);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a.within");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
  scrollTo(0, 0);
  find("heading").focus({ preventScroll: true });
});
render();
