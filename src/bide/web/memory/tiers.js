/** In the order that the screen lists them. */
export const TIERS = {
  pinned: {
    label: "Pinned",
    about: "Kept until you contradict it.",
    none: "Mention something twice, or pin it, and it stays.",
  },
  fading: {
    label: "Fading",
    about: "Mentioned once. Bring it up again, or pin it, and it stays.",
    none: "Nothing is about to be forgotten.",
  },
  steady: {
    label: "Steady",
    about: "Preferences and imported facts. They have no timer.",
    none: "Preferences that you state, and lasting facts from imports, go here.",
  },
  standing: {
    label: "Standing",
    about: "Instructions that hold, word for word, in every conversation.",
    none: "There are no standing instructions.",
  },
  faded: {
    label: "Bin",
    about: "Faded, merged and replaced notes. Until they are erased, you can restore them.",
    none: "The bin is empty.",
  },
};

export const LIVE_TIERS = ["pinned", "fading", "steady", "standing"];
