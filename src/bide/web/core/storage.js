/** What the browser keeps for the page. Where storage is blocked or full, it lasts as long as the page. */

function shelf(name) {
  const unsaved = new Map();
  return {
    get(key) {
      try {
        return unsaved.has(key) ? unsaved.get(key) : window[name].getItem(`bide.${key}`);
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        if (value) window[name].setItem(`bide.${key}`, value);
        else window[name].removeItem(`bide.${key}`);
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}

export const lasting = shelf("localStorage");
export const forThisTab = shelf("sessionStorage");
