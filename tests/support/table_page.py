"""The table in a browser, as a player uses it."""


class AtTheTable:
    def __init__(self, page):
        self.page = page

    def wait(self):
        is_still = "() => document.querySelector('#table')?.ariaBusy === 'false'"
        self.page.wait_for_function(is_still, polling=20)
        return self

    def ring(self, box, spot="main"):
        return self.page.locator(f'[data-box="{box}"][data-spot={spot}] .ring')

    def bet(self, chip, *boxes, spot="main"):
        self.page.get_by_role("radio", name=str(chip), exact=True).check()
        for box in boxes:
            self.ring(box, spot).click()
        return self.wait()

    def press(self, *names):
        for name in names:
            self.page.get_by_role("button", name=name, exact=True).click()
            self.wait()
        return self

    def type(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def texts(self, selector):
        return [
            " ".join(text.split()) for text in self.page.locator(selector).all_inner_texts() if text
        ]

    @property
    def meters(self):
        return " ".join(self.texts("[data-meter]"))

    @property
    def buttons(self):
        return self.texts("#table [data-move]:visible")

    @property
    def results(self):
        return self.texts(".result")

    @property
    def dealer(self):
        return [card.get_attribute("alt") for card in self.page.locator(".house img").all()]

    @property
    def forward(self):
        """The box and total of the one hand whose cards are drawn larger than the dealer's."""
        found = self.page.evaluate(
            """() => {
                const width = (hand) => hand.querySelector("img").getBoundingClientRect().width;
                const least = 1.2 * width(document.querySelector(".house"));
                return [...document.querySelectorAll(".held .hand")].filter((x) => width(x) > least)
                    .map((x) => `${x.closest(".seat").dataset.seat}: ${x.children[1].innerText}`);
            }"""
        )
        return ", ".join(found)
