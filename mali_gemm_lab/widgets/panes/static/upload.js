// Sends a file in pieces, since Jupyter drops the connection at a message of over 10 MB.
const PIECE_BYTES = 2 * 2 ** 20;

function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  const input = el.appendChild(document.createElement("input"));
  button.className = "jupyter-button widget-button mgl-button";
  button.title = model.get("tooltip");
  button.textContent = model.get("description");
  input.type = "file";
  input.hidden = true;
  let answered = () => {};
  model.on("msg:custom", (answer) => answered(answer));

  async function send(file) {
    for (let offset = 0, more = true; more; offset += PIECE_BYTES) {
      const piece = await file.slice(offset, offset + PIECE_BYTES).arrayBuffer();
      const isLast = offset + PIECE_BYTES >= file.size;
      button.textContent = isLast ? "Reading…" : `Uploading: ${Math.round((100 * offset) / file.size)}%`;
      const answer = new Promise((resolve) => (answered = resolve));
      model.send({ name: file.name, size: file.size, offset }, undefined, [piece]);
      ({ more } = await answer);
    }
  }
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", async () => {
    if (!input.files.length) return;
    button.disabled = true;
    try {
      await send(input.files[0]);
    } finally {
      input.value = ""; // or choosing the same file again would do nothing
      button.disabled = false;
      button.textContent = model.get("description");
    }
  });
}

export default { render };
