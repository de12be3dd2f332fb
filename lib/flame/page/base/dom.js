// Makes and updates elements. Names only ever reach the document as text nodes.

const byId = (id) => document.getElementById(id);

// A property with a hyphen in its name is an attribute. Children that are null or false are left out.
function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children.filter(Boolean));
  return made;
}

const bold = (text) => element("b", {}, text);
const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);

function setPressed(control, pressed) {
  control.setAttribute("aria-pressed", pressed);
}

function onClick(actionsById) {
  for (const [id, action] of Object.entries(actionsById)) byId(id).addEventListener("click", action);
}

// Gives an element these children, changing only what differs, so that a refresh disturbs no click and
// no selected text. The focus follows an element's `data-key`. The only handler kept is `onclick`.
function update(parent, ...children) {
  const key = parent.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  copyChildren(parent, element("div", {}, ...children));
  if (key !== undefined && document.activeElement.dataset.key !== key) {
    const keyed = [...parent.querySelectorAll("[data-key]")];
    keyed.find((found) => found.dataset.key === key)?.focus({ preventScroll: true });
  }
}

function copyChildren(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
  children.forEach((child, i) => {
    const old = shown.childNodes[i];
    if (!old) shown.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old.nodeType !== Node.TEXT_NODE) copyElement(old, child);
    else if (old.data !== child.data) old.data = child.data;
  });
}

function copyElement(shown, wanted) {
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  shown.onclick = wanted.onclick;
  copyChildren(shown, wanted);
}

// The up and down arrows move between the elements that have a `data-key`.
function enableArrowKeys(parent) {
  parent.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const items = [...parent.querySelectorAll("[data-key]")];
    if (!step || !items.includes(event.target)) return;
    event.preventDefault();
    items[items.indexOf(event.target) + step]?.focus();
  });
}

// A function that calls `compute` again only when an argument is not the same as last time.
function remembered(compute) {
  let known = null;
  let result;
  return (...given) => {
    if (!known || given.some((value, i) => value !== known[i])) result = compute(...given);
    known = given;
    return result;
  };
}
