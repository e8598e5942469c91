"""One shell behind one wall, which is asked one thing after another."""


class Conversation:
    def __init__(self, world, *flags, **options):
        self.process = world.start("run", *flags, "--", "bash", **options)

    def send(self, script):
        self.process.stdin.write(f"{{ {script}\n}} 2>&1 </dev/null; echo \"<end>\"\n")
        self.process.stdin.flush()

    def answer(self):
        text = ""
        while not text.endswith("<end>\n"):
            line = self.process.stdout.readline()
            assert line, text + self.process.stderr.read()
            text += line
        return text.removesuffix("<end>\n").strip()

    def ask(self, script):
        self.send(script)
        return self.answer()
