// Light or dark: as the device says, until the user chooses.

const device = matchMedia("(prefers-color-scheme: dark)");

export const theme = () => localStorage.getItem("theme") ?? (device.matches ? "dark" : "light");

export function offerThemes(button) {
  const other = () => (theme() === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.dataset.theme = theme();
    button.ariaLabel = button.title = `Use the ${other()} theme`;
    dispatchEvent(new Event("themechange"));
  }
  button.onclick = () => {
    localStorage.setItem("theme", other());
    apply();
  };
  device.onchange = apply;
  apply();
}
