// Clicking a pass or a resource dims all that it does not touch. Clicking again, or Escape, undoes it.
const shapes = [...document.querySelectorAll("[data-keys]")].map((shape) => [shape, shape.dataset.keys.split(" ")]);
let chosen;

function choose(key) {
  chosen = key === chosen ? undefined : key;
  const near = new Set(shapes.flatMap(([, keys]) => (keys.includes(chosen) ? keys : [])));
  for (const [shape, keys] of shapes) {
    const isLit = keys.length > 1 ? keys.includes(chosen) : near.has(keys[0]);
    shape.classList.toggle("dim", chosen !== undefined && !isLit);
    shape.classList.toggle("chosen", keys[0] === chosen);
  }
}

addEventListener("click", (event) => choose(event.target.closest("[data-keys]")?.dataset.keys.split(" ")[0]));
addEventListener("keydown", (event) => event.key === "Escape" && choose(undefined));
