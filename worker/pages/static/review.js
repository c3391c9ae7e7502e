// Reviews a round of leaves without leaving the page. Without it, each answer loads the next leaf.

const LOADED_AHEAD = 4;
const PASSED_AT_ONCE = 24;

const round = document.querySelector("#round");
const find = (selector) => round.querySelector(selector);
const form = find("#answers");
const cards = [...round.querySelectorAll("[data-leaf]")];
const doubted = new Set();
const steps = [];
let waiting = [...cards];
let requests = Promise.resolve();
let unsaved = 0;

const calledHealthy = () =>
  waiting.filter((card) => card.dataset.finding === "healthy" && !doubted.has(card)).slice(0, PASSED_AT_ONCE);
const isTicked = (card) => card.querySelector(".doubt input:checked");

function load(card) {
  const template = card.querySelector("template");
  template?.replaceWith(template.content);
}

function show(mode = waiting.length ? "one" : "done") {
  round.dataset.mode = mode;
  const healthy = calledHealthy();
  const shown = mode === "passing" ? healthy : waiting.slice(0, 1);
  [...shown, ...waiting.slice(0, 1 + LOADED_AHEAD)].forEach(load);
  for (const card of cards) card.hidden = !shown.includes(card);
  find("progress").value = find("#answered").textContent = cards.length - waiting.length;
  find("#undo").disabled = !steps.length;
  find("#pass").disabled = healthy.length < 2;
  const clear = healthy.filter((card) => !isTicked(card)).length;
  find("#pass-rest span").textContent = `Pass ${clear} as healthy`;
  find("#pass-rest").disabled = !clear;
}

// Requests go out one at a time and in order, so an undo never overtakes its answer.
function send(request, onFailure) {
  unsaved += 1;
  find("#saving").textContent = "Saving";
  find("#fault").hidden = true;
  requests = requests.then(async () => {
    try {
      await request();
    } catch (error) {
      const cause = error instanceof TypeError ? "The server cannot be reached." : error.message;
      find("#fault").textContent = `That was not saved. ${cause}`;
      find("#fault").hidden = false;
      onFailure();
      show();
    }
    unsaved -= 1;
    if (!unsaved) find("#saving").textContent = find("#fault").hidden ? "Saved" : "";
  });
}

async function post(address, body, headers) {
  const answer = await fetch(address, { method: "POST", body, headers });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.text();
}

function take(some) {
  waiting = waiting.filter((card) => !some.includes(card));
}

function putFirst(some) {
  take(some);
  waiting.unshift(...some);
}

function advance(some) {
  const step = { cards: some };
  steps.push(step);
  take(some);
  show();
  return step;
}

function answer(some, finding) {
  const body = new URLSearchParams(new FormData(form));
  body.set("finding", finding);
  body.set("shown", some[0].dataset.finding);
  body.delete("leaf");
  for (const card of some) body.append("leaf", card.dataset.leaf);
  form.reset();
  const step = advance(some);
  send(
    async () => (step.earlier = await post("/reviews", body)),
    () => {
      if (steps.includes(step)) steps.splice(steps.indexOf(step), 1);
      putFirst(some);
    },
  );
}

function undo() {
  const step = steps.pop();
  putFirst(step.cards);
  show();
  send(
    () => step.earlier && post("/reviews/undo", step.earlier, { "Content-Type": "application/json" }),
    () => {
      steps.push(step);
      take(step.cards);
    },
  );
}

function passRest() {
  const healthy = calledHealthy();
  const ticked = healthy.filter(isTicked);
  for (const card of ticked) doubted.add(card);
  // They come next. A sample that kept the clear leaves and dropped these would be biased.
  putFirst(ticked);
  answer(healthy.filter((card) => !doubted.has(card)), "ok");
  scrollTo(0, 0);
}

function startPassing() {
  show("passing");
  find("[data-leaf]:not([hidden]) .doubt input").focus();
  scrollTo(0, 0);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  form.elements.new_class.blur();
  answer(waiting.slice(0, 1), event.submitter.value);
});
find("#undo").addEventListener("click", undo);
find("#skip").addEventListener("click", () => advance(waiting.slice(0, 1)));
find("#pass").addEventListener("click", startPassing);
find("#pass-rest").addEventListener("click", passRest);
find("#one-by-one").addEventListener("click", () => show());
find(".leaf-cards").addEventListener("change", () => show("passing"));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
show();
