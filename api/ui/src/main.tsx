import { render } from "preact";
import { followLinks } from "./router";
import { App } from "./shell/App";
import { followReturn } from "./shell/SingleSignOn";
import { followTheme } from "./shell/theme";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/data.css";

followTheme();
followLinks();
followReturn();
render(<App />, document.body.appendChild(document.createElement("div")));
