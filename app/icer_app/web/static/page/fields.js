// Form fields for the options, from the service's OpenAPI description, where each is declared.

import { el } from "shared/dom.js";
import { get } from "./api.js";

let description;

/** The schemas of the options that `POST path` takes, by name. */
export async function optionSchemas(path, signal) {
  description ??= await get("openapi.json", signal);
  const { $ref } = description.paths[path].post.requestBody.content["multipart/form-data"].schema;
  const { properties } = description.components.schemas[$ref.split("/").at(-1)];
  const withDefault = ([name, schema]) => [name, { ...schema, default: schema["x-default"] ?? schema.default }];
  const isOption = ([name, schema]) =>
    (schema.items ?? schema).format !== "binary" && name !== "name";
  return new Map(Object.entries(properties).filter(isOption).map(withDefault));
}

export function optionFields(schemas) {
  return el("div.fields", [...schemas].map(optionField));
}

/** What the user has filled in. The service gives each blank field its default. */
export function filledIn(form) {
  const body = new FormData();
  for (const [name, value] of new FormData(form)) if (value.trim()) body.append(name, value.trim());
  return body;
}

/** The values of an option that has only a few. */
export function choicesOf(schema) {
  const kinds = schema.anyOf ?? [schema];
  if (kinds.some(({ type }) => type === "boolean")) return [true, false];
  return kinds.find((kind) => kind.enum)?.enum;
}

/** A list if there are `choices`, and else text. A mapping, as of a long table's columns, has a text for each key. */
export function valueControl(label, value, choices, choose) {
  if (typeof value === "object") {
    const part = (key) => valueControl(`${label}: ${key}`, value[key], null, (own) => choose((value = { ...value, [key]: own })));
    return el("span.row", Object.keys(value).map((key) => el("label.inline", key, part(key))));
  }
  const attributes = { "aria-label": label, onchange: ({ target }) => choose(target.value.trim()) };
  if (!choices) return el("input", { ...attributes, value, autocomplete: "off", spellcheck: "false" });
  const choice = (own) => el("option", { value: own, selected: own === String(value) }, own || "not set");
  return el("select", attributes, [...new Set([...choices, value].map(String))].map(choice));
}

function optionField([name, schema]) {
  const listed = choicesOf(schema);
  const choices = listed && (listed.includes(schema.default) ? listed : [null, ...listed]);
  const attributes = { name, id: `option-${name}`, "aria-describedby": `help-${name}` };
  const choice = (value) => {
    const selected = value === null || value === schema.default;
    return el("option", { value: selected ? "" : String(value), selected }, String(value ?? "auto"));
  };
  const freeText = { placeholder: schema.default, autocomplete: "off", spellcheck: "false" };
  const control = choices
    ? el("select", attributes, choices.map(choice))
    : el("input", { ...attributes, ...freeText });
  return el(
    "div.field",
    el("label", { for: attributes.id }, el("code", name)),
    control,
    el("small.muted", { id: `help-${name}` }, schema.description),
  );
}
