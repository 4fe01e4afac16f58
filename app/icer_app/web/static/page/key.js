// The API key, which is asked for when the service first refuses a request.

const STORED = "icer-key";
const form = document.getElementById("key-form");
const forget = document.getElementById("forget-key");

export const currentKey = () => sessionStorage.getItem(STORED);

/** The next key may be another owner's, so all that is shown goes, and the page starts anew. */
export function askForKey() {
  if (!form.hidden) return;
  form.querySelector(".error").textContent = currentKey()
    ? "The service does not know that key. Enter the secret alone, with no owner before it."
    : "";
  sessionStorage.clear();
  document.getElementById("workspace").remove();
  document.title = "ICER";
  [form.hidden, forget.hidden] = [false, true];
  form.key.focus();
}

form.onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(STORED, form.key.value.trim());
  location.reload();
};
forget.onclick = () => {
  sessionStorage.clear();
  location.replace(location.pathname);
};
forget.hidden = !currentKey();
