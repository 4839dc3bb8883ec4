// @ts-check
// Clicking a pass or a resource dims all that it does not touch. Clicking again, or Escape, undoes it.

/** @type {(shape: Element | null) => string[]} */
const keysOf = (shape) => shape?.getAttribute("data-keys")?.split(" ") ?? [];
const shapes = [...document.querySelectorAll("[data-keys]")].map((shape) => ({ shape, keys: keysOf(shape) }));
let chosen = "";

/** @param {string} key Empty for none. */
function choose(key = "") {
  chosen = key === chosen ? "" : key;
  const near = new Set(shapes.flatMap(({ keys }) => (keys.includes(chosen) ? keys : [])));
  for (const { shape, keys } of shapes) {
    const isLit = keys.length > 1 ? keys.includes(chosen) : near.has(keys[0]);
    shape.classList.toggle("dim", chosen !== "" && !isLit);
    shape.classList.toggle("chosen", keys[0] === chosen);
  }
}

addEventListener("click", ({ target }) => target instanceof Element && choose(keysOf(target.closest("[data-keys]"))[0]));
addEventListener("keydown", ({ key }) => key === "Escape" && choose());
