// Every view is a plain page with an address. This adds dropping files, keys, and saving over a broken connection.

const statusLine = document.getElementById("status");
const alertLine = document.getElementById("alert");
const dropForm = document.getElementById("drop");
const answerForm = document.getElementById("answer");
const RETRY_MILLISECONDS = 1000;

function showBusy(text) {
  statusLine.textContent = text;
  document.body.classList.toggle("busy", Boolean(text));
}

function showProblem(text) {
  showBusy("");
  alertLine.textContent = text;
  alertLine.scrollIntoView({ block: "nearest" });
}

async function parsed(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function problemIn(response) {
  return (await parsed(response)).getElementById("alert")?.textContent ?? "coatt refused that.";
}

// Dropping an ad. A later one takes the place of an earlier one, and a bad file leaves the view as it is.

let sending = null;

async function sendAd() {
  const [file] = dropForm.elements.file.files;
  const mostMegabytes = Number(dropForm.dataset.mostMegabytes);
  if (!file) return;
  if (file.size > mostMegabytes * 2 ** 20) {
    showProblem(`${file.name} is larger than ${mostMegabytes} MB. Drop in a smaller file.`);
    return;
  }
  const body = new FormData(dropForm);
  body.set("statements", document.querySelector("textarea")?.value ?? "");
  dropForm.reset();
  sending?.abort();
  const { signal } = (sending = new AbortController());
  showBusy(`Reading ${file.name}…`);
  try {
    const response = await fetch("/drop", { method: "POST", body, signal });
    if (response.redirected) location.assign(response.url);
    else showProblem(await problemIn(response));
  } catch {
    if (!signal.aborted) showProblem(`${file.name} was not sent, since coatt does not answer. Is it still running?`);
  }
}

dropForm.elements.file.addEventListener("change", sendAd);
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  if (files.length > 1) {
    showProblem(`These are ${files.length} files. Drop in one at a time.`);
    return;
  }
  dropForm.elements.file.files = files;
  sendAd();
});

// A ranking goes as soon as its statements are edited.

document.querySelector("textarea")?.addEventListener("input", () => document.getElementById("ranked")?.remove());

// Pictures whose files are gone.

for (const picture of document.images) {
  const explain = () => document.getElementById("missing").removeAttribute("hidden");
  picture.addEventListener("error", explain);
  if (picture.complete && picture.currentSrc && !picture.naturalWidth) explain();
}

// Choosing a value of the metadata asks at once.

document.querySelectorAll(".filters select").forEach((select) => {
  select.addEventListener("change", () => select.form.requestSubmit());
});

// Saving an answer. The page moves on only once the answer is on the disk.

let isSaving = false;

async function saveAnswer(body) {
  let response;
  try {
    response = await fetch("/code", { method: "POST", body });
  } catch {
    showBusy("Not saved yet: coatt does not answer. Trying again…");
    setTimeout(saveAnswer, RETRY_MILLISECONDS, body);
    return;
  }
  if (response.redirected) {
    location.assign(response.url);
    return;
  }
  isSaving = false;
  showProblem(await problemIn(response));
}

document.addEventListener("submit", (event) => {
  if (event.target !== answerForm) {
    sending?.abort();
    showBusy("Working…");
    return;
  }
  event.preventDefault();
  if (isSaving) return;
  isSaving = true;
  saveAnswer(new URLSearchParams(new FormData(answerForm, event.submitter)));
});

// Keys. Whatever has a data-key is pressed by that key.

function moveAmongCodes(step) {
  const boxes = [...answerForm.querySelectorAll(".codes input")];
  const at = boxes.indexOf(document.activeElement);
  (at < 0 ? (boxes.find((box) => box.checked) ?? boxes[0]) : boxes.at((at + step) % boxes.length)).focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const isItsOwnKey =
    (key === "Enter" && target.matches("a, button, summary")) || (key.startsWith("Arrow") && target.type === "radio");
  if (isTyping || isItsOwnKey || event.ctrlKey || event.metaKey || event.altKey) return;
  if (answerForm && (key === "ArrowDown" || key === "ArrowUp")) {
    event.preventDefault();
    moveAmongCodes(key === "ArrowDown" ? 1 : -1);
    return;
  }
  const wanted = key.length === 1 ? key.toLowerCase() : key;
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === wanted);
  if (!control) return;
  event.preventDefault();
  if (!event.repeat && !isSaving) control.click(); // a held Enter would confirm ads unseen
});

// The shares beside the coder. They are asked for only when in view, since they are slow on a large store.

const progress = document.querySelector("#progress[data-source]");
if (progress) {
  const observer = new IntersectionObserver(async ([entry]) => {
    if (!entry.isIntersecting) return;
    observer.disconnect();
    try {
      const page = await parsed(await fetch(progress.dataset.source));
      progress.replaceChildren(...(page.getElementById("progress")?.children ?? []));
      alertLine.textContent ||= page.getElementById("alert").textContent;
    } catch {
      progress.textContent = "The shares could not be loaded, since coatt does not answer.";
    }
  });
  observer.observe(progress);
}

addEventListener("pageshow", () => {
  isSaving = false;
  dropForm.reset();
  showBusy("");
});
