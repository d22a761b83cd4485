"""What a visitor does on the demo page, and what they see there."""

PHONE = {"is_mobile": True, "has_touch": True, "permissions": ["clipboard-read", "clipboard-write"]}
UPRIGHT = {**PHONE, "viewport": {"width": 360, "height": 560}}
SIDEWAYS = {**PHONE, "viewport": {"width": 640, "height": 300}}

SEND = """async ([type, names]) => {
  const data = new DataTransfer();
  for (const name of names) data.items.add(new File([await blob(`/files/${name}`)], name));
  const event = type === 'paste' ? new ClipboardEvent(type, { clipboardData: data, bubbles: true })
                                 : new DragEvent(type, { dataTransfer: data, bubbles: true });
  document.body.dispatchEvent(event);
}"""

# Both corners are inside the window, and nothing clips or covers them.
IS_IN_SIGHT = """(node) => {
  const { left, top, right, bottom } = node.getBoundingClientRect();
  return [[left + 4, top + 4], [right - 4, bottom - 4]]
    .every((point) => node.contains(document.elementFromPoint(...point)));
}"""


def drop(page, *names):
    page.evaluate(SEND, ["drop", names])


def paste(page, *names):
    page.evaluate(SEND, ["paste", names])


def wait_for(page, selector, text=None):
    """Returns all the text of the element, once it is visible and holds `text`."""
    return page.locator(f"{selector}:visible", has_text=text).inner_text()


def problem(page, text=None):
    return wait_for(page, "#error-text", text)


def is_in_sight(page, selector):
    return page.locator(selector).first.evaluate(IS_IN_SIGHT)


def saved(page, button):
    """The name and the text of the file that the button saves."""
    with page.expect_download() as download:
        page.click(button)
    return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8")
