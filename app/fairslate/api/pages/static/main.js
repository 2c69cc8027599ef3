import { startPredict } from "./predict/section.js";
import { startRerank } from "./rerank/section.js";

startRerank();
startPredict();
