// Users' text reaches the page only as text nodes, never as markup.
const ALTERNATIVES = 3;
const SENTENCES_AT_ONCE = 20; // so that a long text appears bit by bit
const FLAGS = {
  copied: "Some or all of its words were not translated.",
  cut: "It was translated in parts.",
  short: "The translation is much shorter than its source.",
  "target-language": "It was in the target language already.",
};

const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((node) => [node.id, node]));
const words = (text) => text.split(/\s+/).filter(Boolean);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

let languages = [], settings = {};
let shown = []; // the sentences on the screen, each with its node
let known = new Map(); // their translations, so that typing asks only for what has changed
let pointed = null; // {sentence, word}
let pinned = false; // after a click or a key, passing over other sentences leaves the inspector alone
let pending = new AbortController(), timer;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

async function call(path, body, signal) {
  const isForm = body instanceof FormData;
  const headers = body && !isForm ? { "Content-Type": "application/json" } : {};
  if (ui.key.value) headers.Authorization = `Bearer ${ui.key.value.trim()}`;
  const options = { method: body ? "POST" : "GET", body: isForm ? body : JSON.stringify(body), headers, signal };
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (response.status === 429) {
    say("The server is busy. Trying again…");
    await new Promise((resume) => setTimeout(resume, 1000 * (response.headers.get("Retry-After") ?? 1)));
    return call(path, body, signal);
  }
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  signal?.throwIfAborted();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function say(message, isError = false) {
  ui.status.textContent = message;
  ui.status.classList.toggle("error", isError);
}

// Translating as the user types

function translateSoon(delay) {
  pending.abort();
  clearTimeout(timer);
  const { signal } = (pending = new AbortController());
  ui.translation.ariaBusy = "true";
  timer = setTimeout(async () => {
    try {
      await translate(ui.text.value, signal);
    } catch (error) {
      if (signal.aborted) return;
      render([]);
      say(error.message, true);
    }
    ui.translation.ariaBusy = "false";
  }, delay);
}

async function translate(text, signal) {
  if (!text.trim()) {
    render([]);
    return say("");
  }
  const target = ui.target.value;
  const source = ui.source.value === "auto" ? await detect(text, signal) : ui.source.value;
  const { sentences: lines } = await call("sentences", { q: text, source }, signal);
  const key = (sentence) => `${source} ${target} ${sentence}`;
  const all = [...new Set(lines.flat())];
  known = new Map(all.filter((each) => known.has(key(each))).map((each) => [key(each), known.get(key(each))]));
  const missing = all.filter((each) => !known.has(key(each)));
  ui.text.lang = ui.origin.lang = source;
  ui.translation.lang = ui.choices.lang = target;
  let renderAfter = 0;
  do {
    const q = missing.splice(0, SENTENCES_AT_ONCE);
    if (q.length) {
      const answer = await call("translate", { q, source, target, flags: true, alignments: true }, signal);
      q.forEach((original, row) => {
        const [text, [flags], [alignment]] = [answer.translatedText[row], answer.flags[row], answer.alignments[row]];
        known.set(key(original), { original, source, target, text, best: text, flags, alignment });
      });
    }
    if (!missing.length || performance.now() > renderAfter) {
      render(lines.map((line) => line.map((each) => known.get(key(each)))));
      renderAfter = performance.now() + 1000;
    }
  } while (missing.length);
  const flagged = shown.filter((each) => each.result.flags.length).length;
  say(flagged ? `${counted(flagged, "underlined sentence")} to check.` : "");
}

async function detect(q, signal) {
  const [{ language }] = await call("detect", { q: q.slice(0, 1000).toWellFormed() }, signal);
  ui.source.options[0].text = `Detected: ${languages.find((each) => each.code === language)?.name ?? language}`;
  return language;
}

function render(lines) {
  shown = [];
  point(null);
  const content = document.createDocumentFragment();
  lines.forEach((line, number) => {
    if (number) content.append("\n");
    line.forEach((result, place) => {
      if (place && !/[。！？]$/.test(line[place - 1]?.text)) content.append(" ");
      if (!result) return content.append("…");
      const sentence = { result, node: element("span", { className: result.flags.length ? "flagged" : "" }) };
      fill(sentence);
      shown.push(sentence);
      content.append(sentence.node);
    });
  });
  ui.translation.replaceChildren(content);
  ui.copy.disabled = !shown.length;
}

function fill(sentence) {
  sentence.node.replaceChildren();
  for (const part of sentence.result.text.split(/(\s+)/).filter(Boolean)) {
    const place = { sentence, word: sentence.node.childElementCount };
    sentence.node.append(part.trim() ? element("span", { place }, part) : part);
  }
}

// The inspector: what a word came from, the sentence's flags, and its other translations

function point(place) {
  const before = pointed?.sentence;
  before?.node.classList.remove("current");
  before?.node.children[pointed.word]?.classList.remove("pointed");
  pointed = place;
  ui.inspector.hidden = !place;
  ui.hint.hidden = Boolean(place);
  pinned &&= Boolean(place);
  if (!place) return;

  const { node, result } = place.sentence;
  node.classList.add("current");
  node.children[place.word]?.classList.add("pointed");
  const links = result.text === result.best ? result.alignment : [];
  const origins = new Set(links.filter(([, to]) => to === place.word).map(([from]) => from));
  ui.origin.replaceChildren();
  words(result.original).forEach((word, at) => ui.origin.append(origins.has(at) ? element("mark", {}, word) : word, " "));
  ui.warning.textContent = result.flags.map((flag) => FLAGS[flag] ?? `It is flagged as ${flag}.`).join(" ");
  if (place.sentence !== before) offerChoices(place.sentence);
}

async function offerChoices(sentence) {
  const { result } = sentence, { original: q, source, target } = result;
  ui.choices.replaceChildren();
  ui["choices-title"].hidden = true;
  result.others ??= call("translate", { q, source, target, alternatives: ALTERNATIVES });
  const answer = await result.others.catch(() => {
    result.others = null; // to be asked again
  });
  if (!answer || pointed?.sentence !== sentence) return;
  const texts = [...new Set([result.best, answer.translatedText, ...answer.alternatives])];
  const choose = (text) => {
    result.text = text;
    fill(sentence);
    point(null);
    pin({ sentence, word: 0 });
    ui.translation.focus({ preventScroll: true });
  };
  const others = texts.filter((text) => text !== result.text);
  ui.choices.replaceChildren(...others.map((text) => element("button", { onclick: () => choose(text) }, text)));
  ui["choices-title"].hidden = !others.length;
  if (pinned) reveal();
}

function step(key) {
  const at = shown.indexOf(pointed?.sentence);
  if (at < 0) return { sentence: shown[0], word: 0 };
  const forward = getComputedStyle(ui.translation).direction === "rtl" ? "ArrowLeft" : "ArrowRight";
  const by = key === forward || key === "ArrowDown" ? 1 : -1;
  const byWord = key === "ArrowLeft" || key === "ArrowRight";
  if (byWord && pointed.sentence.node.children[pointed.word + by]) return { ...pointed, word: pointed.word + by };
  const sentence = shown[at + by];
  if (!sentence) return pointed;
  return { sentence, word: byWord && by < 0 ? sentence.node.childElementCount - 1 : 0 };
}

function pin(place) {
  point(place);
  pinned = true;
  reveal();
}

function reveal() {
  pointed.sentence.node.children[pointed.word]?.scrollIntoView({ block: "nearest" }); // from under the inspector
}

ui.translation.onpointerover = ({ pointerType, target: { place } }) => {
  if (place && pointerType !== "touch" && (!pinned || place.sentence === pointed.sentence)) point(place);
};
ui.translation.onclick = ({ target: { place } }) => {
  if (place) pin(place);
  else point(null);
};
ui.translation.onkeydown = (event) => {
  if (!event.key.startsWith("Arrow") || event.altKey || event.shiftKey || !shown.length) return;
  event.preventDefault();
  pin(step(event.key));
};
ui.close.onclick = () => {
  point(null);
  ui.translation.focus({ preventScroll: true });
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && pointed) ui.close.click();
};

ui.copy.onclick = () => {
  getSelection().selectAllChildren(ui.translation);
  // Browsers offer the clipboard only to pages from https or localhost.
  if (navigator.clipboard) navigator.clipboard.writeText(ui.translation.textContent);
  else document.execCommand("copy");
};

// Files

async function translateFile(file) {
  if (!file) return;
  ui.download.textContent = `Translating ${file.name}…`;
  const form = new FormData();
  for (const [name, value] of Object.entries({ source: ui.source.value, target: ui.target.value, file })) form.set(name, value);
  try {
    if (file.size > settings.fileLimit) throw new Error(`it is over the limit of ${(settings.fileLimit / 2 ** 20).toPrecision(3)} MB.`);
    const { translatedFileUrl, flagged } = await call("translate_file", form);
    // Fetched at once, since the server soon forgets it.
    const response = await fetch(`download_file/${translatedFileUrl.split("/").pop()}`);
    if (!response.ok) throw new Error("its translation could not be fetched.");
    const download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download }, `Download ${download}`);
    ui.download.replaceChildren(link, flagged ? ` (${counted(flagged, "passage")} to check)` : "");
  } catch (error) {
    ui.download.textContent = error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`;
  }
}

ui.choose.onclick = () => ui.file.click();
ui.file.onchange = () => {
  translateFile(ui.file.files[0]);
  ui.file.value = "";
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") translateFile(event.dataTransfer.files[0]);
};

// Languages

const targetsOf = (language) => language.targets.filter((code) => code !== language.code || languages.length === 1);

function offer(select, choices, wanted) {
  select.replaceChildren(...choices.map(({ code, name }) => new Option(name, code, false, code === wanted)));
}

function choosePair(source, target) {
  const sources = languages.filter((each) => targetsOf(each).length);
  offer(ui.source, sources.length > 1 ? [{ code: "auto", name: "Detect" }, ...sources] : sources, source);
  const reachable = new Set(sources.filter((each) => ["auto", each.code].includes(source)).flatMap(targetsOf));
  offer(ui.target, languages.filter((each) => reachable.has(each.code)), target);
  ui.swap.hidden = !sources.some((each) => each.code === ui.target.value && targetsOf(each).includes(source));
  translateSoon(0);
}

ui.source.onchange = ui.target.onchange = () => choosePair(ui.source.value, ui.target.value);
ui.swap.onclick = () => {
  if (shown.length) ui.text.value = ui.translation.textContent;
  choosePair(ui.target.value, ui.source.value);
};

try {
  [languages, settings] = await Promise.all([call("languages"), call("frontend/settings")]);
  languages.sort((one, other) => one.name.localeCompare(other.name));
  ui["key-field"].hidden = !settings.keyRequired;
  ui["key-field"].onsubmit = (event) => event.preventDefault();
  ui.file.accept = settings.supportedFilesFormat.join();
  ui.text.oninput = ui.key.oninput = () => translateSoon(settings.frontendTimeout);
  choosePair(settings.language.source.code, settings.language.target.code);
} catch (error) {
  say(error.message, true);
}
