// Sorting and filtering. Without scripts, the tables are still complete.
"use strict";

const collator = new Intl.Collator("en", {numeric: true});
const FEWEST_ROWS_TO_FILTER = 8;

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach(other => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = rows.map(row => {
      const {dataset: {value}, textContent: text} = row.cells[column];
      return {row, text, value: Number(value), isEmpty: value === undefined && text === ""};
    });
    // Empty cells go last in either direction.
    keyed.sort((a, b) => a.isEmpty - b.isEmpty ||
        sign * (Number.isNaN(a.value - b.value) ? collator.compare(a.text, b.text) : a.value - b.value));
    for (const {row} of keyed) table.tBodies[0].append(row);
  }));
}

function makeFilterable(table, controls) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < FEWEST_ROWS_TO_FILTER) return;
  const search = Object.assign(document.createElement("input"),
                               {type: "search", placeholder: "Filter", ariaLabel: "Filter the rows"});
  const menus = [...table.querySelectorAll("th.choice")].flatMap(({cellIndex: column, textContent: title}) => {
    const values = [...new Set(rows.map(row => row.cells[column].textContent))].filter(Boolean);
    const menu = Object.assign(document.createElement("select"), {ariaLabel: title});
    menu.append(new Option(`any ${title}`, ""), ...values.sort(collator.compare).map(text => new Option(text, text)));
    return values.length > 1 ? [{menu, column}] : [];
  });
  controls.prepend(search, ...menus.map(({menu}) => menu));

  const texts = rows.map(row => [...row.cells].flatMap(cell => [...cell.childNodes])
                                    .map(node => node.textContent).join(" ").toLowerCase());
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    rows.forEach((row, at) => {
      row.hidden = !words.every(word => texts[at].includes(word)) ||
          menus.some(({menu, column}) => menu.value && row.cells[column].textContent !== menu.value);
    });
    const shown = rows.filter(row => !row.hidden).length;
    controls.querySelector(".count").textContent = `${shown < rows.length ? `${shown} of ` : ""}${rows.length} rows`;
  };
  for (const event of ["input", "change"]) controls.addEventListener(event, filter);
}

for (const holder of document.querySelectorAll("details.table")) {
  makeSortable(holder.querySelector("table"));
  makeFilterable(holder.querySelector("table"), holder.querySelector(".controls"));
}
