// Millrace, TensorFlow.js and the data all load when a panel first needs them.
import { setUpFile } from './panels/file.js';
import { setUpRace } from './panels/race.js';
import { setUpTraining } from './panels/training.js';

setUpRace(setUpTraining());
setUpFile();
