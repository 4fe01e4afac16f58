// The API key, which is asked for when the service first refuses a request.

const STORED = "icer-key";
const form = document.getElementById("key-form");
const workspace = document.getElementById("workspace");
const forget = document.getElementById("forget-key");
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED);

/** Resolves once the user has given a key. Requests that are refused together share one form. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    form.querySelector(".error").textContent = currentKey()
      ? "The service does not know that key. Enter the secret alone, with no owner before it."
      : "";
    sessionStorage.removeItem(STORED);
    showForm(true);
    form.key.focus();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(STORED, form.key.value.trim());
      form.reset();
      showForm(false);
      workspace.querySelector("h1")?.focus();
      asking = null;
      resolve();
    };
  });
  return asking;
}

function showForm(shown) {
  form.hidden = !shown;
  workspace.hidden = shown;
  forget.hidden = !currentKey();
}

forget.onclick = () => {
  sessionStorage.removeItem(STORED);
  location.replace(location.pathname);
};
showForm(false);
