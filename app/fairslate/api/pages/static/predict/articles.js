// A small made-up encyclopedia. As in a real one, each region has more on some subjects than on others.

const REGIONS = ["Europe", "Asia", "Americas", "Africa"];
const ERAS = ["Modern", "Medieval", "Ancient"];

// A subject, and how many articles each region has on it.
const SUBJECTS = [
  ["A museum of painting", [9, 2, 4, 0]],
  ["A museum of natural history", [3, 2, 3, 1]],
  ["Baroque palace architecture", [10, 0, 2, 0]],
  ["Temple architecture", [1, 8, 2, 1]],
  ["Mud brick architecture", [0, 1, 1, 2]],
  ["Coffee farming in the highlands", [0, 3, 7, 6]],
  ["Rice farming on a river delta", [1, 8, 1, 2]],
  ["Wildlife of a national park", [2, 3, 5, 9]],
  ["A music festival", [5, 4, 6, 5]],
  ["A mountain railway", [6, 5, 3, 1]],
];
const ENDINGS = [
  "",
  " and its history",
  ", as travellers described it",
  ", seen in old maps and letters",
  " near a busy river port",
  ", with notes on trade, music and daily life",
  " and the town that grew around it",
];

export const ARTICLES = SUBJECTS.flatMap(([subject, counts]) =>
  counts.flatMap((count, region) => Array.from({ length: count }, () => [subject, REGIONS[region]])),
).map(([subject, region], row) => ({
  id: row + 1,
  text: subject + ENDINGS[row % ENDINGS.length],
  attributes: { region, era: ERAS[(row % 5) % ERAS.length] },
}));

export const ARTICLE_ATTRIBUTES = ["region", "era"];

export const SUGGESTIONS = ["baroque architecture", "coffee farming", "music festival"];
