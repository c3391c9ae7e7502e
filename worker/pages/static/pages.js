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
