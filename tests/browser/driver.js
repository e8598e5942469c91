// Lets the Python tests use Playwright: a line in names an object and a chain of calls, and a line out is its value.
//
// Usage: node driver.js CHROMIUM [FLAG...]
const readline = require("node:readline");
const {chromium} = require("playwright-core");

const objects = [];

// A person's browser: a page with its own cookies, and a device that makes and uses passkeys without asking.
async function open(browser, options, timeout) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(timeout);
  const page = await context.newPage();
  const problems = [];
  page.on("pageerror", error => problems.push(String(error)));
  page.on("dialog", dialog => {
    problems.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  // Each refusal by the API is logged too, and tests cause those on purpose.
  page.on("console", message => {
    const isRefusal = message.text().startsWith("Failed to load") && message.location().url.includes("/api/");
    if (message.type() === "error" && !isRefusal) problems.push(message.text());
  });
  const devtools = await context.newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const {authenticatorId} = await devtools.send("WebAuthn.addVirtualAuthenticator", {options: {
    protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true,
  }});
  return objects.push(Object.assign(page, {
    problems: () => problems,
    setVerified: isUserVerified => devtools.send("WebAuthn.setUserVerified", {authenticatorId, isUserVerified}),
    async saveDownload(name, file) {
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", {name}).click()]);
      await download.saveAs(file);
    },
  })) - 1;
}

async function main([executablePath, ...args]) {
  const browser = await chromium.launch({executablePath, args});
  objects.push({open: (...options) => open(browser, ...options)});
  for await (const line of readline.createInterface({input: process.stdin})) {
    const {object, calls} = JSON.parse(line);
    try {
      let value = objects[object];
      for (const [name, values] of calls) value = await (values ? value[name](...values) : value[name]);
      const isData = typeof value !== "object" || [Object, Array].includes(value?.constructor);
      console.log(JSON.stringify({value: isData ? value : null}));
    } catch (error) {
      console.log(JSON.stringify({error: String(error)}));
    }
  }
  await browser.close();
}

main(process.argv.slice(2));
