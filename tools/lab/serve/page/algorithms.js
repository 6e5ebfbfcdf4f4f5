// The tabs that run a cipher, a compressor or a hash on a file, and show both processors' times.

import { downloadLink, element, threeDigits } from "./elements.js";
import { printable, rate, size } from "./format.js";
import { reportProblems, request, runJob } from "./jobs.js";
import { View } from "./view.js";

const families = {
  ciphers: {
    algorithms: {
      "aes-256-ctr": "AES-256, CTR",
      "aes-256-ecb": "AES-256, ECB",
      "aes-128-ecb": "AES-128, ECB",
      "des-ecb": "DES, ECB",
      "des-ede3-ecb": "Triple DES, ECB",
      rsa: "RSA-3072",
    },
    verbs: { forward: "Encrypt", back: "Decrypt" },
    suffix: ".enc",
    hasKeys: true,
    help:
      "Decrypt takes the last encrypted result or, if there is none, the chosen file. DES is broken, and only RSA " +
      "detects a changed file: it encrypts a secret, under which AES-GCM encrypts the file. The CPU runs DES as triple DES.",
  },
  compressors: {
    algorithms: { lz77: "LZ77", lzw: "LZW", huffman: "Huffman", rle: "Run lengths" },
    verbs: { forward: "Compress", back: "Decompress" },
    suffix: ".fz",
    help: "Decompress takes the last compressed result or, if there is none, the chosen file.",
  },
  hashes: {
    algorithms: { parsha256: "PARSHA-256", sha256: "SHA-256" },
    verbs: { forward: "Hash" },
    help: "SHA-256 is serial, so the GPU runs it on one thread. PARSHA-256 uses a tree of height 13, as its paper does.",
  },
};

const timeText = (seconds) => (seconds < 1 ? `${threeDigits(1000 * seconds)} ms` : `${threeDigits(seconds)} s`);
const blobLink = (blob, name) => downloadLink(URL.createObjectURL(blob), name, printable(name));

class AlgorithmTab {
  #view = View.fromTemplate("algorithm");
  #result = null; // Of the last run forward: the file, and the digest of what it was made from.

  constructor(root, family, about) {
    Object.assign(this, { family, about });
    const { slots } = this.#view;
    root.append(this.#view.root);
    slots.algorithm.append(...Object.entries(family.algorithms).map(([value, name]) => new Option(name, value)));
    for (const option of slots.backend.options) option.disabled = !about.gpu && option.value !== "cpu";
    slots.backend.value = about.gpu ? "both" : "cpu";
    this.#view.setText({ ...family.verbs, help: `${family.help} A file may have up to ${about.most_file_bytes / 2 ** 20} MiB.` });
    this.#view.setVisible({ keys: Boolean(family.hasKeys), back: Boolean(family.verbs.back) });
    slots.file.onchange = () => (this.#result = null);
    slots.algorithm.onchange = () => {
      this.#result = null;
      this.#view.setVisible({ ivLabel: slots.algorithm.value.endsWith("-ctr") });
    };
    slots.makeKeys.onclick = reportProblems(() => this.#makeKeys());
    for (const direction of ["forward", "back"]) slots[direction].onclick = reportProblems(() => this.#transform(direction));
  }

  // The events of the job by their kinds, or null if it was cancelled.
  async #run(kind, settings, file) {
    const { algorithm, backend } = this.#view.slots;
    const events = {};
    const onEvent = (event) => (events[event.event] ??= []).push(event);
    const isDone = await runJob(kind, { ...settings, algorithm: algorithm.value, backend: backend.value }, { file, onEvent });
    return isDone ? events : null;
  }

  async #makeKeys() {
    const events = await this.#run("keys", {});
    if (!events) return;
    const { key, iv = "", public_key: publicKey } = events.keys.at(-1);
    const { slots } = this.#view;
    slots.key.value = key;
    slots.iv.value = iv;
    slots.keyFiles.replaceChildren();
    if (!publicKey) return;
    slots.keyFiles.append(blobLink(new Blob([key]), "private.pem"), blobLink(new Blob([publicKey]), "public.pem"));
    this.#addCard("Make RSA keys", events.keys).setText({ verdict: "The search for primes is random, so these times vary widely." });
  }

  async #transform(direction) {
    const { slots } = this.#view;
    const earlier = direction === "back" ? this.#result : null;
    const file = earlier?.file ?? slots.file.files[0];
    if (!file) throw new Error("no file is chosen; choose one");
    const most = direction === "back" ? this.about.most_upload_bytes : this.about.most_file_bytes;
    if (file.size > most) throw new Error(`the file has ${size(file.size)}; choose a smaller one, or use the command`);
    if (this.family.hasKeys && !slots.key.value.trim()) throw new Error("there is no key; make keys, or paste one");
    const title = `${this.family.verbs[direction]} ${file.name} with ${slots.algorithm.selectedOptions[0].text}`;
    const events = await this.#run("file", { direction, key: slots.key.value.trim(), iv: slots.iv.value.trim() }, file);
    if (!events) return;

    const output = await (await request(events.file[0].path)).blob();
    const card = this.#addCard(title, events.result, file.size);
    const { suffix } = this.family;
    const facts = [];
    if (suffix) {
      const name = direction === "forward" ? file.name + suffix : file.name.endsWith(suffix) ? file.name.slice(0, -suffix.length) : `${file.name}.out`;
      card.setText({ sizes: `${size(file.size)} in, ${size(output.size)} out` });
      card.slots.downloads.append(blobLink(output, name));
      if (direction === "forward") this.#result = { file: new File([output], name), sha256: events.input[0].sha256 };
    } else {
      card.slots.sizes.append(element("code", {}, await output.text()));
    }
    const digests = new Set(events.result.map((result) => result.sha256));
    if (earlier) facts.push(digests.size === 1 && digests.has(earlier.sha256) ? "The result equals the original file." : "The result differs from the original file.");
    if (events.result.length === 2 && digests.size === 1) facts.push("The CPU and the GPU gave the same bytes.");
    card.setText({ verdict: facts.join(" ") });
  }

  #addCard(title, timings, bytes) {
    const card = View.fromTemplate("result");
    card.setText({ title, cpuRate: "not run", gpuRate: this.about.gpu ? "not run" : "none on this machine" });
    const longest = Math.max(...timings.map(({ seconds }) => seconds));
    for (const { backend, seconds } of timings) {
      card.setText({ [`${backend}Time`]: timeText(seconds), [`${backend}Rate`]: bytes ? rate(bytes / seconds) : "" });
      card.setBar(`${backend}Bar`, seconds / longest);
    }
    const { results } = this.#view.slots;
    results.querySelector(".empty")?.remove();
    results.prepend(card.root);
    return card;
  }
}

export function setUpAlgorithms(about) {
  for (const [id, family] of Object.entries(families)) new AlgorithmTab(document.getElementById(id), family, about);
}
