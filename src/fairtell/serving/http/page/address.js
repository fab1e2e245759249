// The address holds all that was asked, so that Back, reload and a shared link each show the same.
export const current = () => new URLSearchParams(location.search);

// The current address, with some entries replaced. A list repeats its entry, and null drops one.
export function changed(entries) {
  const params = current();
  for (const [name, value] of Object.entries(entries)) {
    params.delete(name);
    for (const one of [value ?? []].flat()) params.append(name, one);
  }
  return `?${params}`;
}

// The body of a request. Entries such as `where.brand` become the members of an object.
export function bodyOf(params) {
  const body = { history: params.getAll("history"), where: {}, attribute: {} };
  for (const [name, value] of params) {
    const [, group, member] = name.match(/^(where|attribute)\.(.+)/s) ?? [];
    if (group) body[group][member] = value;
    else if (name === "long_tail") body[name] = Number(value);
    else if (["query", "user", "feature"].includes(name) && value) body[name] = value;
  }
  return body;
}
