// Text reaches the page only as text nodes.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const downloadLink = (href, name, ...content) => element("a", { href, download: name }, ...(content.length ? content : [name]));

export const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
