// Scales a slide's content to its 1280 by 720 frame. The live talk and the HTML slides both use it.

// In per cent. A lab is designed for a desk, so it grows until it fills the slide.
const LARGEST = { lab: 150, other: 100 };
const SMALLEST = 40; // what still does not fit has a scroll bar
const DECREMENT = 2;

/** Choose the largest zoom at which all of the slide shows, steps to come included. */
export function fit(slide, { mayGrow = true } = {}) {
  const frame = slide.querySelector(".ta-frame");
  const content = frame.firstElementChild;
  const largest = slide.querySelector(".ta-lab") ? LARGEST.lab : LARGEST.other;

  function fitsAt(zoom) {
    content.style.zoom = `${zoom}%`;
    const fitsHeight = (content.scrollHeight * zoom) / 100 <= frame.clientHeight + 1;
    return fitsHeight && content.scrollWidth <= content.clientWidth + 1;
  }

  delete slide.dataset.overflows;
  let zoom = mayGrow ? largest : Number(slide.dataset.zoom ?? largest);
  while (!fitsAt(zoom) && zoom > SMALLEST) zoom -= DECREMENT;
  if (!fitsAt(zoom)) slide.dataset.overflows = "";
  slide.dataset.zoom = zoom;
}
