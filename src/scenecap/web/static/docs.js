// Shows the OpenAPI document as a page.

import { byId, html } from "./elements.js";

const { paths, components } = await (await fetch("/openapi.json")).json();
const nameOf = (schema) => schema.$ref.split("/").at(-1);

/** Text, with what stands between backticks as code. */
const prose = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

function typeOf(schema) {
  if (schema.$ref) return [html("a", { href: `#${nameOf(schema)}` }, nameOf(schema))];
  if (schema.anyOf) return typeOf(schema.anyOf[0]); // The other is always null.
  if (schema.prefixItems) return [`${schema.prefixItems.length} ${schema.prefixItems[0].type}s`];
  if (schema.items) return ["list of ", ...typeOf(schema.items), schema.maxItems ? `, up to ${schema.maxItems}` : ""];
  if (schema.maxLength) return [`string of up to ${schema.maxLength} characters`];
  return [schema.type, "maximum" in schema ? `, ${schema.minimum} to ${schema.maximum}` : ""];
}

const row = (name, type, text) =>
  html(
    "tr",
    {},
    html("th", {}, html("code", {}, name)),
    html("td", {}, ...type),
    html("td", {}, ...prose(text)),
  );

/** Nothing, without any rows. */
const table = (title, rows) => (rows.length ? html("table", {}, html("caption", {}, title), ...rows) : "");

function parameterRow({ name, schema, description }) {
  const usual = "default" in schema ? ` Default: ${String(schema.default) || "none"}.` : "";
  return row(name, typeOf(schema), description + usual);
}

function answerRows([status, { description, content, headers = {} }]) {
  const [[type, { schema }]] = Object.entries(content);
  const headerRows = Object.entries(headers).map(([name, header]) => row(name, ["its header"], header.description));
  return [row(status, schema ? typeOf(schema) : [type], description), ...headerRows];
}

function routeCard(path, method, { description, parameters = [], requestBody, responses }) {
  const form = requestBody && components.schemas[nameOf(requestBody.content["multipart/form-data"].schema)];
  const files = Object.entries(form?.properties ?? {}).map(([name, field]) =>
    row(name, ["file, as multipart/form-data"], field.description),
  );
  const rowsIn = (place) => parameters.filter((parameter) => parameter.in === place).map(parameterRow);
  return html(
    "section",
    { class: "card" },
    html("h3", {}, html("span", { class: method }, method.toUpperCase()), path),
    html("p", {}, ...prose(description)),
    table("In the path", rowsIn("path")),
    table("In the form", files),
    table("In the query", rowsIn("query")),
    table("Answers", Object.entries(responses).flatMap(answerRows)),
  );
}

function schemaCard([name, { properties }]) {
  const fields = Object.entries(properties).map(([key, field]) => row(key, typeOf(field), field.description));
  return html(
    "section",
    { class: "card", id: name },
    html("h3", {}, name),
    html("table", {}, ...fields),
  );
}

byId("example").textContent = `curl -F photo=@dog.jpg '${location.origin}/v1/photos?n=3&about=dog'`;
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, route] of Object.entries(methods)) {
    byId("routes").append(routeCard(path, method, route));
  }
}
const answers = Object.entries(components.schemas).filter(([name]) => !name.startsWith("Body_"));
byId("schemas").append(...answers.map(schemaCard));
