const list = document.getElementById("journeys");
const more = document.getElementById("more");
const form = document.forms[0];
const persons = [...list.children].map((node) => ({
  node,
  number: node.dataset.person,
  cameras: node.dataset.cameras.split(" "),
  until: node.dataset.until.replace(" ", "T").padStart(8, "0"),
}));
let room = PAGE;

function card(person) {
  if (person.node.matches("script")) {
    const markup = person.node.text; // escaped when the report was written
    person.node = document.createElement("div");
    person.node.innerHTML = markup;
  }
  return person.node;
}

function draw() {
  const { several, camera, from, person } = Object.fromEntries(new FormData(form));
  const wanted = persons.filter(
    (one) =>
      (!several || one.cameras.length > 1) &&
      (!camera || one.cameras.includes(camera)) &&
      (!from || one.until >= from) &&
      (!person || one.number === person),
  );
  list.replaceChildren(...wanted.slice(0, room).map(card));
  more.hidden = wanted.length <= room;
  const of = wanted.length < persons.length ? ` of ${persons.length.toLocaleString("en")}` : "";
  document.getElementById("count").textContent = wanted.length.toLocaleString("en") + of;
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  room = PAGE;
  draw();
});
more.addEventListener("click", () => {
  room += PAGE;
  draw();
});
draw();
