// The sortable table of functions. A column has a `key` to sort by and a `cell` to show.

const ROWS_AT_A_TIME = 50;

const NAME_COLUMNS = [
  { title: "Function", className: "name", ascending: true, key: (fn) => fn.name, cell: (fn) => fn.name },
  {
    title: "Module",
    className: "module",
    ascending: true,
    key: (fn) => fn.module?.name ?? null,
    cell: (fn) => fn.module?.name ?? "",
  },
];

function numberColumn(title, key, format) {
  return { title, key, cell: (fn) => format(key(fn)) };
}

function timeColumn(title, key, whole) {
  const fill = (fn) => (whole ? key(fn) / whole : 0);
  return { title, className: "time", key, fill, cell: (fn) => timeWithShare(key(fn), whole) };
}

// The largest change comes first, whichever its sign.
function changeColumn(title, field, format) {
  const known = (fn) => fn.base[field] !== null && fn.now[field] !== null;
  return {
    title,
    className: "change",
    key: (fn) => (known(fn) ? Math.abs(fn.now[field] - fn.base[field]) : null),
    cell: (fn) => changeElement(fn.base[field], fn.now[field], format),
  };
}

function figureColumns(model) {
  if (model.isDiff) {
    return [
      changeColumn("Change in self", "self", formatTime),
      changeColumn("Change in total", "total", formatTime),
      changeColumn("Change in calls", "calls", formatCount),
      numberColumn("Base total", (fn) => fn.base.total, formatTime),
      numberColumn("New total", (fn) => fn.now.total, formatTime),
    ];
  }
  const times = [
    timeColumn("Self", (fn) => fn.now.self, model.total.now),
    timeColumn("Total", (fn) => fn.now.total, model.total.now),
  ];
  if (model.functions.every((fn) => fn.now.calls === null)) return times;
  return [
    ...times,
    numberColumn("Calls", (fn) => fn.now.calls, formatCount),
    numberColumn("Self per call", (fn) => fn.now.perCall(fn.now.self), formatTime),
    numberColumn("Total per call", (fn) => fn.now.perCall(fn.now.total), formatTime),
  ];
}

class FunctionTable {
  body = byId("table-body");
  more = byId("more-rows");
  columns = [];
  column = null;
  ascending = false;
  sorted = [];
  matches = null;
  limit = ROWS_AT_A_TIME;

  // `onChoose` is given the function of a row that was clicked.
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.more.addEventListener("click", () => this.fill(this.limit * 2));
  }

  show(model, matches) {
    this.matches = matches;
    this.sorted = model.functions;
    this.columns = [...NAME_COLUMNS, ...figureColumns(model)];
    byId("table-head").replaceChildren(...this.columns.map((column) => this.heading(column)));
    const same = this.columns.find((column) => column.title === this.column?.title);
    this.sort(same ?? this.columns[NAME_COLUMNS.length], same ? this.ascending : false);
  }

  filter(matches) {
    this.matches = matches;
    this.fill(ROWS_AT_A_TIME);
  }

  heading(column) {
    const onclick = () => this.sort(column, column === this.column ? !this.ascending : !!column.ascending);
    const button = element("button", { type: "button", onclick }, column.title);
    return element("th", { className: column.className ?? "", scope: "col" }, button);
  }

  // What is unknown goes last in either direction.
  sort(column, ascending) {
    this.column = column;
    this.ascending = ascending;
    const known = [];
    const unknown = [];
    for (const fn of this.sorted) {
      const key = column.key(fn);
      (key === null ? unknown : known).push({ fn, key });
    }
    const sign = ascending ? 1 : -1;
    known.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key ? -sign : sign));
    this.sorted = known.concat(unknown).map(({ fn }) => fn);

    const headings = byId("table-head").children;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[this.columns.indexOf(column)].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.fill(ROWS_AT_A_TIME);
  }

  fill(limit) {
    this.limit = limit;
    const functions = this.matches ? this.sorted.filter((fn) => this.matches.has(fn)) : this.sorted;
    const rows = document.createDocumentFragment();
    for (const fn of functions.slice(0, limit)) rows.append(this.row(fn));
    this.body.replaceChildren(rows);
    this.more.hidden = functions.length <= limit;
    this.more.textContent = `Show more of ${plural(functions.length, "function")}`;
  }

  row(fn) {
    const cells = this.columns.map((column) => {
      const cell = element("td", { className: column.className ?? "" }, column.cell(fn));
      if (column.fill) cell.style.setProperty("--fill", `${100 * column.fill(fn)}%`);
      return cell;
    });
    const onclick = () => this.onChoose(fn);
    const onkeydown = (event) => event.key === "Enter" && onclick();
    return element("tr", { title: fn.name, tabIndex: 0, onclick, onkeydown }, ...cells);
  }
}
