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

// Dropping an ad. A later one cancels the sending of an earlier one, as any new address does.

function sendAd() {
  const [file] = dropForm.elements.file.files;
  const mostMegabytes = Number(dropForm.dataset.mostMegabytes);
  if (!file) return;
  if (file.size > mostMegabytes * 2 ** 20) {
    showProblem(`${file.name} is larger than ${mostMegabytes} MB. Drop in a smaller file.`);
    return;
  }
  dropForm.elements.statements.value = document.querySelector("textarea")?.value ?? "";
  showBusy(`Reading ${file.name}…`);
  dropForm.submit();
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
  showProblem((await parsed(response)).getElementById("alert").textContent);
}

document.addEventListener("submit", (event) => {
  if (event.target !== answerForm) {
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
  boxes.at((boxes.indexOf(document.activeElement) + step) % boxes.length).focus();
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
      progress.replaceChildren(...(page.getElementById("progress")?.children ?? [page.getElementById("alert")]));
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
