// The sortable table of functions. A column has a `key` to sort by and a `cell` to show.
// Where there is little room, the style sheet hides the columns of class "minor".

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

function numberColumn(title, className, key, format) {
  return { title, className, key, cell: (fn) => format(key(fn)) };
}

function profileColumns(model) {
  const amountColumn = (title, field) => ({
    title,
    className: "amount",
    key: (fn) => fn.now[field],
    fill: (fn) => Math.abs(fn.now[field]) / model.weight.now || 0,
    cell: (fn) => model.withShare(fn.now[field]),
  });
  const amounts = [amountColumn("Self", "self"), amountColumn("Total", "total")];
  if (model.functions.every((fn) => fn.now.calls === null)) return amounts;
  return [
    ...amounts,
    numberColumn("Calls", "count", (fn) => fn.now.calls, formatCount),
    numberColumn("Self per call", "count minor", (fn) => fn.now.perCall(fn.now.self), model.format),
    numberColumn("Total per call", "count minor", (fn) => fn.now.perCall(fn.now.total), model.format),
  ];
}

// Those of gprofctl diff. The largest change comes first, whichever its sign.
function diffColumns(model) {
  const columns = (title, field, format, change) => {
    const className = field === "allCalls" ? "count minor" : "minor";
    const isKnown = (fn) => fn.base[field] !== null && fn.now[field] !== null;
    return [
      numberColumn(`${title} base`, className, (fn) => fn.base[field], format),
      numberColumn(`${title} new`, className, (fn) => fn.now[field], format),
      {
        title: `${title} change`,
        className: "change",
        key: (fn) => (isKnown(fn) ? Math.abs(fn.now[field] - fn.base[field]) : null),
        cell: (fn) => change(fn.base[field], fn.now[field], fn.noise[field]),
      },
    ];
  };
  const change = (...figures) => model.change(...figures);
  const hasCalls = model.listed.some((fn) => fn.base.calls !== null || fn.now.calls !== null);
  return [
    ...columns("Self", "self", model.format, change),
    ...columns("Total", "total", model.format, change),
    ...(hasCalls ? columns("Calls", "allCalls", formatCount, changeInCalls) : []),
  ];
}

// What is unknown goes last in either direction.
function sortFunctions(functions, column, ascending) {
  const known = [];
  const unknown = [];
  for (const fn of functions) {
    const key = column.key(fn);
    (key === null ? unknown : known).push({ fn, key });
  }
  const sign = ascending ? 1 : -1;
  known.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key ? -sign : sign));
  return known.concat(unknown).map(({ fn }) => fn);
}

class TablePanel {
  body = byId("table-body");
  more = byId("more-rows");
  limit = ROWS_AT_A_TIME;
  columnsOf = remembered((model) => [
    ...NAME_COLUMNS,
    ...(model.isDiff ? diffColumns : profileColumns)(model),
  ]);
  sort = remembered(sortFunctions);

  constructor(store) {
    this.store = store;
    enableArrowKeys(this.body);
    this.body.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      event.target.click();
    });
    this.more.addEventListener("click", () => {
      const firstNew = this.limit;
      this.limit *= 2;
      this.draw(this.view);
      this.body.children[firstNew].focus();
    });
  }

  draw(view) {
    const { state, model, matches, chosen } = (this.view = view);
    byId("table-panel").hidden = state.hideTable;
    byId("table-note").hidden = !model?.isDiff;
    if (!model) {
      this.show([], null, false, [], null, null, 0);
      return;
    }
    const columns = this.columnsOf(model);
    const usual = columns.find(({ title }) => title === (model.isDiff ? "Self change" : "Self"));
    const column = columns.find(({ title }) => title === state.sort) ?? usual;
    const ascending = !!column.ascending !== state.reversed;
    this.show(
      columns,
      column,
      ascending,
      this.sort(model.listed, column, ascending),
      matches,
      chosen,
      this.limit,
    );
  }

  show = remembered((columns, sortedBy, ascending, sorted, matches, chosen, limit) => {
    const functions = matches ? sorted.filter((fn) => matches.has(fn)) : sorted;
    update(
      byId("table-head"),
      ...columns.map((column) => this.heading(column, column === sortedBy, ascending)),
    );
    update(this.body, ...functions.slice(0, limit).map((fn) => this.row(fn, columns, fn === chosen)));
    this.more.hidden = functions.length <= limit;
    update(this.more, `Show more of ${plural(functions.length, "function")}`);
  });

  heading({ title, className }, isSorted, ascending) {
    const onclick = () => this.store.set({ sort: title, reversed: isSorted && !this.store.state.reversed });
    const order = isSorted && { "aria-sort": ascending ? "ascending" : "descending" };
    return element("th", { className, scope: "col", ...order }, button({ onclick }, title));
  }

  row(fn, columns, isChosen) {
    const cells = columns.map(({ className, cell, fill }) =>
      element("td", { className, ...(fill && { style: `--fill: ${100 * fill(fn)}%` }) }, cell(fn)),
    );
    const onclick = () => this.store.set({ function: isChosen ? "" : fn.key });
    const properties = { title: fn.name, tabIndex: 0, onclick, "data-key": fn.key, "aria-current": isChosen };
    return element("tr", properties, ...cells);
  }
}
