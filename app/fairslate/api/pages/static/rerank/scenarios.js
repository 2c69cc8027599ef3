// Made-up lists. `groups` only fixes the order in which groups get their colours.

const labelled = (label, scores) => Object.entries(scores).map(([id, score]) => ({ id, score, groups: [label] }));

const having = (attribute, scoresByValue) =>
  Object.entries(scoresByValue).flatMap(([value, scores]) =>
    Object.entries(scores).map(([id, score]) => ({ id, score, attributes: { [attribute]: value } })),
  );

const longTail = {
  title: "The long tail",
  summary: "A floor for little-seen films",
  story: "Blockbusters fill a row of films. Drag the slider to set aside a share for the rest of the catalogue.",
  groups: ["Blockbusters", "Long tail"],
  request: {
    k: 10,
    constraints: [{ type: "ME", groups: ["Long tail"], alpha: 0.3 }],
    candidates: [
      ...labelled("Blockbusters", {
        "Iron Meridian": 0.97,
        "Skyline Heist": 0.94,
        "The Last Orbit": 0.92,
        "Dragon Harbour": 0.89,
        "Midnight Armada": 0.87,
        "Turbo County": 0.84,
        "Crown of Embers": 0.82,
        "Deep Signal": 0.8,
        "Robot Summer": 0.77,
        "Glacier Run": 0.74,
      }),
      ...labelled("Long tail", {
        "Salt and Linen": 0.78,
        "The Quiet Ferry": 0.71,
        "Apricot Season": 0.66,
        "Letters to a Mule": 0.57,
        "Paper Tides": 0.49,
        "Nine Small Doors": 0.38,
      }),
    ],
  },
};

const artists = {
  title: "Artists",
  summary: "One group relative to another",
  story: "Past ratings favour men, so a playlist does too. Tie the exposure of women to that of men.",
  groups: ["Men", "Women"],
  request: {
    k: 10,
    constraints: [{ type: "RE", protected: ["Women"], non_protected: ["Men"], alpha: 0.6 }],
    candidates: [
      ...labelled("Men", {
        "Arlo Venn": 4.9,
        "Kito Marsh": 4.8,
        "Dario Quill": 4.7,
        "Ansel Roke": 4.5,
        "Milo Tarrow": 4.4,
        "Ivo Lantry": 4.3,
        "Caspar Wynd": 4.1,
        "Remy Oakhart": 4.0,
        "Bram Sollis": 3.9,
        "Otto Fenwick": 3.7,
      }),
      ...labelled("Women", { "Nova Ilsen": 4.2, "Suri Calloway": 3.8, "Edda Lune": 3.4 }),
    ],
  },
};

const marketplace = {
  title: "Marketplace",
  summary: "Caps on each seller",
  story: "One large seller crowds a page of lamps. Cap every seller, and honour a contract with a small one.",
  groups: ["Brightco", "Fern", "Halden", "Moss", "Tinker"].map((seller) => `seller=${seller}`),
  request: {
    k: 10,
    constraints: [
      { type: "max_exposure", by: "seller", alpha: 0.35 },
      { type: "ME", groups: ["seller=Fern"], alpha: 0.15 },
      { type: "spacing", by: "seller", window: 2 },
    ],
    candidates: having("seller", {
      Brightco: {
        "Arc floor lamp": 9.6,
        "Clip desk lamp": 9.4,
        "Globe pendant": 9.1,
        "Tripod lamp": 8.9,
        "Smart bulb set": 8.5,
        "Bedside pair": 8.2,
        "Strip light": 7.9,
      },
      Halden: { "Brass sconce": 8.7, "Oak table lamp": 8.0, "Linen shade": 7.6, "Reading light": 6.9 },
      Moss: { "Paper lantern": 7.8, "Rattan pendant": 7.1, "Cork night light": 6.2 },
      Tinker: { "Pipe lamp": 7.3, "Filament jar": 6.4, "Gear lamp": 5.5 },
      Fern: { "Clay lamp": 6.6, "Leaf shade": 5.9, "Stone uplight": 5.1 },
    }),
  },
};

const news = {
  title: "Front page",
  summary: "A share for every region",
  story: "Stories from the capital get the clicks. Give every region a share, around a notice that must stay third.",
  groups: ["Capital", "Coast", "Highlands", "Islands"].map((region) => `region=${region}`),
  request: {
    k: 10,
    constraints: [
      { type: "ME", by: "region", alpha: 0.15 },
      { type: "pin", id: "Storm warning", rank: 3 },
    ],
    candidates: having("region", {
      Capital: {
        "Budget vote tonight": 0.95,
        "Metro line opens": 0.91,
        "Cup final preview": 0.88,
        "Rents level off": 0.83,
        "Mayor steps down": 0.8,
        "New concert hall": 0.74,
        "Marathon route": 0.69,
      },
      Coast: { "Port strike ends": 0.78, "Beaches reopen": 0.66, "Storm warning": 0.6, "Wind farm plan": 0.52 },
      Highlands: { "Early snow": 0.64, "Clinic saved": 0.55, "Wolves return": 0.47 },
      Islands: { "Ferry fares cut": 0.5, "Seabird count": 0.41, "Fibre arrives": 0.33 },
    }),
  },
};

export const SCENARIOS = [longTail, artists, marketplace, news];
