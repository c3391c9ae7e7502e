// What every page does. Each of them also works without it.

function signInFromLink() {
  const form = document.querySelector("#sign-in");
  if (!form || location.pathname !== "/sign-in" || !location.hash) return;
  form.elements.link.value = location.hash;
  history.replaceState(null, "", location.pathname);
  form.submit();
}
signInFromLink();
addEventListener("hashchange", signInFromLink);

for (const time of document.querySelectorAll("time[datetime]")) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  time.textContent = new Date(time.dateTime).toLocaleString("en-GB", style);
}

// A control with `aria-keyshortcuts` answers to that key while it is shown.
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (each) => each.ariaKeyShortcuts.toLowerCase() === event.key.toLowerCase() && each.offsetParent,
  );
  if (!control) return;
  event.preventDefault();
  control.click();
});

for (const day of document.querySelectorAll("[data-today]")) {
  const now = new Date();
  day.valueAsDate = new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate()));
}

for (const opener of document.querySelectorAll(".reveals")) {
  const form = opener.querySelector("form");
  opener.addEventListener("toggle", () => opener.open && form.scrollIntoView({ block: "nearest" }));
}

const check = document.querySelector("#check");
check?.addEventListener("change", ({ target }) => {
  const [photo] = target.files ?? [];
  if (!photo) return;
  const fault = check.querySelector(".fault");
  // The server would refuse it too, but a browser that is still sending shows no answer.
  fault.hidden = photo.size <= check.dataset.largestBytes;
  if (fault.hidden) {
    check.querySelector("[role=status]").textContent = "Sending the photo…";
    check.submit();
  } else {
    fault.textContent = check.dataset.tooLarge;
    target.value = "";
  }
});
// Going back must not leave the last photo chosen, or it would be sent with the next one.
addEventListener("pageshow", () => {
  if (!check) return;
  for (const chooser of check.querySelectorAll("[type=file]")) chooser.value = "";
  check.querySelector("[role=status]").textContent = "";
});

// A picture that waits to be scrolled to would be missing on paper.
addEventListener("beforeprint", () => {
  for (const image of document.images) image.loading = "eager";
});
