/** In the order that the screen lists them. */
export const TIERS = {
  pinned: {
    label: "Pinned",
    about: "Kept until you contradict it.",
    none: "Mention something twice, or pin it, and it stays.",
  },
  fading: {
    label: "Fading",
    about: "Passing remarks and quoted words. Pin one, or bring yours up again, and it stays.",
    none: "Nothing is about to be forgotten.",
  },
  steady: {
    label: "Steady",
    about: "Lasting facts, tastes and imported notes. They have no timer.",
    none: "Lasting facts, such as your people, home, work and tastes, go here.",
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
