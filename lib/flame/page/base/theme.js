// Light and dark, the colours of frames, and sharp canvases.

const PROGRAM_HUE = 28;
const LIBRARY_HUES = [205, 150, 262, 178, 88, 228, 345];
const GREW_HUE = 4;
const SHRANK_HUE = 214;
const MATCH_HUE = 312;
const THEME_KEY = "gprofd-theme";

// Follows the system until the reader chooses. The choice is the reader's and not the view's, so it is
// kept in the browser and not in the address. Changes are announced as "themechange" on the window.
const theme = {
  dark: false,
  chosen: null,
  colours: {},

  start() {
    try {
      this.chosen = localStorage.getItem(THEME_KEY);
    } catch {
      // Storage may be switched off.
    }
    const system = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => this.show(this.chosen ? this.chosen === "dark" : system.matches);
    system.addEventListener("change", follow);
    onClick({ theme: () => this.toggle() });
    follow();
  },

  toggle() {
    this.chosen = this.dark ? "light" : "dark";
    this.show(!this.dark);
    try {
      localStorage.setItem(THEME_KEY, this.chosen);
    } catch {
      // Then it lasts as long as the page.
    }
  },

  show(dark) {
    this.dark = dark;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    const style = getComputedStyle(document.documentElement);
    for (const name of ["text", "muted", "line", "accent", "chosen", "shrank", "sans"]) {
      this.colours[name] = style.getPropertyValue(`--${name}`).trim();
    }
    dispatchEvent(new Event("themechange"));
  },

  // `strength` runs from grey at 0 to full colour at 1, and `shade` from -1 to 1.
  fill(hue, strength, shade = 0) {
    return this.dark
      ? `hsl(${hue} ${strength * 56}% ${24 + strength * 11 + shade * 3}%)`
      : `hsl(${hue} ${strength * 90}% ${89 - strength * 16 + shade * 3.5}%)`;
  },
};

// A steady number from -1 to 1, so that neighbours differ and a function looks the same everywhere.
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return ((hash >>> 8) % 201) / 100 - 1;
}

function moduleFill(module, shade = 0) {
  if (!module) return theme.fill(0, 0);
  return theme.fill(module.hue + shade * 9, module.executable ? 1 : 0.72, shade);
}

// Doubling or halving gives the full colour. A change that chance could explain stays pale.
function changeFill(base, now, noise) {
  const change = Math.abs(now - base);
  if (!change) return theme.fill(0, 0);
  const size = Math.min(1, Math.sqrt((2 * change) / Math.max(Math.abs(base), Math.abs(now))));
  return theme.fill(now > base ? GREW_HUE : SHRANK_HUE, change > noise ? size : size / 4);
}

// Clears a canvas and returns its context, scaled so that one unit is one CSS pixel.
function prepareCanvas(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}
