"use strict";
const byId = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll(".card")];
const texts = cards.map((card) => card.textContent.toLowerCase());

function filter() {
  const details = [...document.querySelectorAll("[name=detail]:checked")].map((box) => box.value);
  const words = byId("words").value.toLowerCase().split(/\s+/);
  const [kind, verdict] = [byId("kind").value, byId("verdict").value];
  cards.forEach((card, position) => {
    card.hidden = !(
      details.includes(card.dataset.detail) &&
      (!kind || card.dataset.kind === kind) &&
      (!verdict || card.dataset.verdicts.split(" ").includes(verdict)) &&
      words.every((word) => texts[position].includes(word))
    );
  });
  byId("shown").value = `${cards.filter((card) => !card.hidden).length} of ${cards.length} shown`;
}

function setOpen(isOpen) {
  cards.forEach((card) => (card.open = isOpen));
  byId("fold").textContent = isOpen ? "Close all" : "Open all";
}

document.addEventListener("input", filter);
byId("fold").addEventListener("click", () => setOpen(byId("fold").textContent === "Open all"));
addEventListener("beforeprint", () => setOpen(true));
byId("filters").hidden = false;
filter();
